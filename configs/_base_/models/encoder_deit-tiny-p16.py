_base_ = "encoder_vit-base-p16.py"

model = dict(
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    tokenizer=dict(renderer=dict(image_size=112)),
    backbone=dict(embed_dims=192, added_depth=2),
    neck=dict(mode="concat"),
)
