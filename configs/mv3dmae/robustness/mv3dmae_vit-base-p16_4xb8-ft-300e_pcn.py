_base_ = "../mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

scans = dict(type="PCN", data_root="data/PCN")
# A partial scan has a few thousand points at most, and all of them are drawn.
train_dataloader = dict(dataset=dict(**scans, per_class=1000, pipeline=_base_.train_pipeline[1:]))
val_dataloader = test_dataloader = dict(dataset=dict(**scans, pipeline=[]))
model = dict(head=dict(num_classes=8))
