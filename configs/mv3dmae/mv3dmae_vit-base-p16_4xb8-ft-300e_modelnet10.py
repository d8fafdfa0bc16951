_base_ = "mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

train_dataloader = dict(dataset=dict(num_classes=10))
val_dataloader = dict(dataset=dict(num_classes=10))
test_dataloader = dict(dataset=dict(num_classes=10))
model = dict(head=dict(num_classes=10))
