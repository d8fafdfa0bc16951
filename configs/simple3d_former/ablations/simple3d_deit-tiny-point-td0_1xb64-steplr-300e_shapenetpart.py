_base_ = "../simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart.py"

model = dict(
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    backbone=dict(embed_dims=192),
    tokenizer=dict(strides=()),
)
