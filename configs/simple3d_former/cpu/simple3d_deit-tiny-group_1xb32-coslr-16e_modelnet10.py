_base_ = [
    "../../_base_/datasets/modelnet40_voxels.py",
    "../../_base_/schedules/finetune.py",
    "../../_base_/default_runtime.py",
]

model = dict(
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    backbone=dict(type="VisionTransformer", embed_dims=192),
    type="Classifier",
    tokenizer=dict(type="VoxelTokenizer", grid_size=30, cell_size=6, scheme="group", axis="y"),
    neck=dict(type="ViewReadout"),
    head=dict(type="ClassificationHead", label_smoothing=0.2),
)

augment = [dict(type="RandomMirror"), dict(type="RandomVoxelShift")]
train_dataloader = dict(
    batch_size=32, num_workers=0, dataset=dict(data_root="data/modelnet10_voxels", pipeline=augment)
)
val_dataloader = dict(
    batch_size=32, num_workers=0, dataset=dict(data_root="data/modelnet10_voxels", pipeline=[])
)
test_dataloader = val_dataloader

optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(layer_decay=1.0, lr_mult=dict(backbone=0.3))
)
auto_scale_lr = dict(base_batch_size=32)
train_cfg = dict(max_epochs=16, val_interval=4)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
