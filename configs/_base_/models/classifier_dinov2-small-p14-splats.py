# DINOv2-S on splats in three styles. A training step sees one view of each style; a test sees all.
sides = [(0, 0), (90, 0), (180, 0), (270, 0)]
groups = [
    dict(
        type="ViewGroup",
        cameras=[*sides, (0, 90), (0, -90)],
        channels=["depth", "density", "thickness"],
    ),
    dict(
        type="ViewGroup",
        cameras=[(45, 20), (135, 20), (225, 20), (315, 20)],
        channels=["depth"],
        fill=0.8,
    ),
    dict(
        type="ViewGroup",
        cameras=[(0, 0), (90, 0), (0, 90)],
        channels=["density"],
        splat=0.15,
        detail=1,
        stretch=0.8,
        invert=True,
    ),
]
model = dict(
    type="Classifier",
    pretrained="timm/vit_small_patch14_dinov2.lvd142m",
    tokenizer=dict(
        type="MultiViewTokenizer",
        renderer=dict(type="SplatRenderer", groups=groups, image_size=112, sample_views=True),
        patch_size=14,
        group_attention=False,
        learn_positions=True,
    ),
    backbone=dict(
        type="VisionTransformer", embed_dims=384, depth=10, early_exit=True, layer_scale=True
    ),
    neck=dict(type="PatchReadout", mode="groups", geometry=0.3),
    head=dict(type="ClassificationHead", batch_norm=True, dropout=0.3, label_smoothing=0.2),
)
