# The paper's encoder: MAE's ViT-B and four added blocks, on ten 224-pixel views.
model = dict(
    type="Embedder",
    pretrained="facebook/vit-mae-base",
    tokenizer=dict(
        type="MultiViewTokenizer",
        renderer=dict(type="DepthRenderer", preset="few-shot", image_size=224),
        patch_size=16,
        group_attention=True,
    ),
    backbone=dict(type="VisionTransformer", embed_dims=768, depth=12, added_depth=4),
    neck=dict(type="ViewReadout", mode="max"),
)
