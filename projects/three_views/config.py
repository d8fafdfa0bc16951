_base_ = "../../configs/ready/fast.py"

model = dict(tokenizer=dict(renderer=dict(groups=_base_.groups[:1])), neck=dict(geometry=0.4))
