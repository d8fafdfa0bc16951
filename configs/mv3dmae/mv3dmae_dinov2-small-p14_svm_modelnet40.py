_base_ = [
    "../_base_/models/encoder_dinov2-small-p14.py",
    "../_base_/datasets/modelnet40_cpu.py",
    "../_base_/default_runtime.py",
]

train_dataloader = val_dataloader = None
test_cfg = dict(type="TestLoop", linear_svm=dict(standardize=True))
test_evaluator = []
