_base_ = [
    "../_base_/models/encoder_vit-base-p16.py",
    "../_base_/datasets/modelnet40.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55"
train_dataloader = val_dataloader = None
test_cfg = dict(type="TestLoop", linear_svm=dict(standardize=False))
test_evaluator = []
