"""For the last points of accuracy, at three times the cost."""

_base_ = "fast.py"

backs = [(180, 0), (270, 0), (0, -90)]
groups = [
    *_base_.groups,
    dict(type="ViewGroup", cameras=backs, channels=["density", "depth", "thickness"], stretch=0.6),
    dict(type="ViewGroup", cameras=[(45, 20), (225, 20)], splat=0.6, stretch=0.8, invert=True),
    dict(type="ViewGroup", cameras=[(0, 0)], channels=["density"], splat=0.3, detail=1, lathe=True),
]
cameras = [(35, 25), (215, 25), (305, 15), (125, 15)]
model = dict(
    pretrained="timm/vit_base_patch14_dinov2.lvd142m",
    tokenizer=dict(renderer=dict(groups=groups)),
    backbone=dict(embed_dims=768, depth=9),
    neck=dict(geometry=0.25),
    descriptors=dict(appearance=dict(renderer=dict(cameras=cameras), guesses=[0, 1, 0, 2])),
)
test_dataloader = dict(batch_size=4)
