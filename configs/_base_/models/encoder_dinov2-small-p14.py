_base_ = "encoder_vit-base-p16.py"

# For frozen use, so it has no new layers.
model = dict(
    pretrained="timm/vit_small_patch14_dinov2.lvd142m",
    tokenizer=dict(
        renderer=dict(preset="zero-shot", image_size=112), patch_size=14, group_attention=False
    ),
    backbone=dict(embed_dims=384, added_depth=0, layer_scale=True),
    neck=dict(mode="concat"),
)
