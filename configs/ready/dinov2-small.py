"""For comparing with the paper: its ten depth views of points alone."""

_base_ = [
    "../_base_/models/encoder_dinov2-small-p14.py",
    "../_base_/default_runtime.py",
]

model = dict(tokenizer=dict(renderer=dict(blur=1.2)), backbone=dict(tap=8), neck=dict(mode="rings"))

# The pipeline is part of the model. `mv3dmae test` scores both with a linear SVM on these shapes.
test_dataloader = dict(
    batch_size=8,
    dataset=dict(
        type="ModelNet",
        data_root="data/modelnet40",
        split="test",
        pipeline=[dict(type="Canonicalize", pose="upright")],
    ),
)
test_cfg = dict(type="TestLoop", linear_svm=dict(standardize=True))
test_evaluator = []
