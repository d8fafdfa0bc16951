_base_ = "../mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

scans = dict(type="PCN", data_root="data/PCN")
train_dataloader = dict(dataset=dict(**scans, per_class=1000))
val_dataloader = dict(dataset=scans)
test_dataloader = dict(dataset=scans)
