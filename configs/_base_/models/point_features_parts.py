# Frozen DINOv2-S on twelve shaded views of an object, carried back to its points.
cameras = [
    *((azimuth, 0) for azimuth in (0, 90, 180, 270)),
    *((azimuth, 45) for azimuth in (45, 135, 225, 315)),
    *((azimuth, -45) for azimuth in (45, 135, 225, 315)),
]
model = dict(
    type="PointEmbedder",
    pretrained="timm/vit_small_patch14_dinov2.lvd142m",
    tokenizer=dict(
        type="MultiViewTokenizer",
        renderer=dict(type="SurfaceRenderer", cameras=cameras, image_size=224, fill=0.95),
        patch_size=14,
        group_attention=False,
    ),
    backbone=dict(type="VisionTransformer", embed_dims=384, depth=12, tap=8, layer_scale=True),
    neck=dict(type="PointFeatures", geometry="shape"),
)
