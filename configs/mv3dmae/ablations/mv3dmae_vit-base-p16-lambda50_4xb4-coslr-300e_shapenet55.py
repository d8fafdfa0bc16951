_base_ = "../mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55.py"

model = dict(loss_3d=dict(loss_weight=50.0))
