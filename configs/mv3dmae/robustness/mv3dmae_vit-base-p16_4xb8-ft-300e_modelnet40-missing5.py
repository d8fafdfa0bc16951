_base_ = "../mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

train_dataloader = dict(dataset=dict(missing_views=5))
val_dataloader = dict(dataset=dict(missing_views=5))
test_dataloader = dict(dataset=dict(missing_views=5))
