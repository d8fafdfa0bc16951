_base_ = [
    "mv3dmae::_base_/schedules/cosine.py",
    "mv3dmae::_base_/default_runtime.py",
]
custom_imports = dict(imports=["spatial_cells"])

model = dict(
    type="Classifier",
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    tokenizer=dict(
        type="MultiViewTokenizer",
        renderer=dict(type="DepthRenderer", preset="zero-shot", image_size=64),
        group_attention=False,
    ),
    backbone=dict(type="VisionTransformer", embed_dims=192),
    neck=dict(type="CellReadout", cells=2),
    head=dict(type="ClassificationHead", batch_norm=True),
)

train_dataloader = dict(batch_size=6, dataset=dict(type="Staircases", split="train"))
val_dataloader = dict(batch_size=6, dataset=dict(type="Staircases", split="val"))
test_dataloader = dict(batch_size=6, dataset=dict(type="Staircases", split="test"))

optim_wrapper = dict(paramwise_cfg=dict(layer_decay=0.65, lr_mult=dict(head=10)))
train_cfg = dict(max_epochs=3, val_interval=3)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
