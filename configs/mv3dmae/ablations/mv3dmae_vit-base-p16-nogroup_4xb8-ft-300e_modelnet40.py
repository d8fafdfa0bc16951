_base_ = "../mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

load_from = "work_dirs/mv3dmae_vit-base-p16-nogroup_4xb4-coslr-300e_shapenet55"
model = dict(tokenizer=dict(group_attention=False), neck=dict(group_attention=False))
