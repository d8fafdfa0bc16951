_base_ = [
    "../../_base_/datasets/shapenetpart_normals.py",
    "../../_base_/schedules/cosine.py",
    "../../_base_/default_runtime.py",
]

model = dict(
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    backbone=dict(type="VisionTransformer", embed_dims=192),
    type="Segmentor",
    tokenizer=dict(type="PointTokenizer", in_channels=6, num_categories=16, strides=(4, 4)),
    neck=dict(type="TransitionUp"),
    head=dict(type="PartHead", parts_per_class=[4]),
)

augment = [dict(type="RandomStretch", low=0.9, high=1.1), dict(type="RandomMirror", axis="z")]
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    dataset=dict(categories=["car"], pipeline=[*_base_.test_pipeline, *augment]),
)
val_dataloader = dict(
    batch_size=8, num_workers=0, dataset=dict(categories=["car"], pipeline=_base_.test_pipeline)
)
test_dataloader = val_dataloader

optim_wrapper = dict(
    optimizer=dict(lr=2e-3), paramwise_cfg=dict(layer_decay=1.0, lr_mult=dict(backbone=0.3))
)
auto_scale_lr = dict(base_batch_size=8)
train_cfg = dict(max_epochs=60, val_interval=4)
val_evaluator = dict(type="PartIoU")
test_evaluator = dict(type="PartIoU")
default_hooks = dict(checkpoint=dict(interval=4, save_best="instance_miou"))
