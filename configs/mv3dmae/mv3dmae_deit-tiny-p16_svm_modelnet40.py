_base_ = [
    "../_base_/models/encoder_deit-tiny-p16.py",
    "../_base_/datasets/modelnet40_cpu.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40"
train_dataloader = val_dataloader = None
test_cfg = dict(type="TestLoop", linear_svm=dict(standardize=True))
test_evaluator = []
