_base_ = [
    "../../_base_/datasets/s3dis.py",
    "../../_base_/schedules/cosine.py",
    "../../_base_/default_runtime.py",
]

# For a CPU: wider columns, and a third transition that leaves 64 tokens.
model = dict(
    type="SceneSegmentor",
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    tokenizer=dict(type="PointTokenizer", in_channels=9, strides=(4, 4, 4)),
    backbone=dict(type="VisionTransformer", embed_dims=192),
    neck=dict(type="TransitionUp"),
    head=dict(type="PartHead", parts_per_class=[13], hidden_dims=(48,)),
    block_size=1.5,
)

block = dict(_base_.block, block_size=1.5)
augment = [
    dict(
        type="mmdet3d.RandomFlip3D",
        sync_2d=False,
        flip_ratio_bev_horizontal=0.5,
        flip_ratio_bev_vertical=0.5,
    ),
    dict(type="mmdet3d.GlobalRotScaleTrans", rot_range=0.1, translation_std=[0.15, 0.15, 0]),
]
train_dataloader = dict(
    num_workers=1,
    dataset=dict(
        points_per_sample=1024,
        pipeline=[*_base_.load, block, _base_.colours, *augment, _base_.pack],
    ),
)
val_dataloader = dict(num_workers=0)
test_dataloader = dict(num_workers=0)

optim_wrapper = dict(
    optimizer=dict(lr=5e-3), paramwise_cfg=dict(layer_decay=1.0, lr_mult=dict(backbone=0.05))
)
auto_scale_lr = dict(base_batch_size=8)
train_cfg = dict(max_epochs=20, val_interval=4)
val_evaluator = dict(type="SceneIoU")
test_evaluator = dict(type="SceneIoU")
default_hooks = dict(checkpoint=dict(save_best="miou"))
