_base_ = [
    "../../_base_/datasets/modelnet40_normals.py",
    "../../_base_/schedules/cosine.py",
    "../../_base_/default_runtime.py",
]

model = dict(
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    backbone=dict(type="VisionTransformer", embed_dims=192),
    type="Classifier",
    tokenizer=dict(type="PointTokenizer", strides=(8, 8)),
    neck=dict(type="ViewReadout", mode="concat", pool="max"),
    head=dict(
        type="ClassificationHead", num_classes=40, batch_norm=True, dropout=0.2, label_smoothing=0.2
    ),
)

augment = [dict(type="RandomStretch", low=0.8, high=1.25), dict(type="RandomMirror")]
train_dataloader = dict(
    batch_size=32,
    num_workers=1,
    dataset=dict(normals=False, min_per_class=130, pipeline=[*_base_.test_pipeline, *augment]),
)
val_dataloader = dict(
    batch_size=32, num_workers=0, dataset=dict(normals=False, pipeline=_base_.test_pipeline)
)
test_dataloader = val_dataloader

optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(layer_decay=1.0, lr_mult=dict(backbone=0.3))
)
auto_scale_lr = dict(base_batch_size=32)
train_cfg = dict(max_epochs=30, val_interval=3)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
