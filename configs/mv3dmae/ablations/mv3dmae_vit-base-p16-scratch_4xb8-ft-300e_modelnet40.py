_base_ = "../mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

load_from = "work_dirs/mv3dmae_vit-base-p16-scratch_4xb4-coslr-300e_shapenet55"
model = dict(
    pretrained=None,
    tokenizer=dict(group_attention=False),
    neck=dict(group_attention=False),
    backbone=dict(added_depth=0),
)
