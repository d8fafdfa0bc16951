_base_ = "mv3dmae::ready/fast.py"

model = dict(
    tokenizer=dict(renderer=dict(groups=_base_.groups[:1])),
    neck=dict(geometry=0.4),
    descriptors=None,
)
