_base_ = "../simple3d_deit-base-group_1xb64-steplr-100e_modelnet40.py"

model = dict(pretrained="timm/deit_tiny_patch16_224.fb_in1k", backbone=dict(embed_dims=192))
