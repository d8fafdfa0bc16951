_base_ = [
    "../../_base_/datasets/modelnet40_voxels.py",
    "../../_base_/schedules/cosine.py",
    "../../_base_/default_runtime.py",
]

model = dict(
    type="Classifier",
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    tokenizer=dict(type="VoxelTokenizer", cell_size=6, scheme="group", position_std=0.1, blur=1.3),
    backbone=dict(type="VisionTransformer", embed_dims=192),
    neck=dict(type="ViewReadout", mode="concat"),
    head=dict(
        type="ClassificationHead", num_classes=10, batch_norm=True, dropout=0.2, label_smoothing=0.2
    ),
)

loader = dict(batch_size=32, num_workers=1)
grids = dict(data_root="data/modelnet10_voxels")
augment = [
    dict(type="RandomVoxelStretch", low=0.85, high=1.15),
    dict(type="RandomVoxelShift"),
    dict(type="RandomMirror"),
]
train_dataloader = dict(**loader, dataset=dict(**grids, min_per_class=400, pipeline=augment))
val_dataloader = test_dataloader = dict(**loader, dataset=grids)

optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(layer_decay=1.0, lr_mult=dict(backbone=0.1))
)
train_cfg = dict(max_epochs=28, val_interval=4)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
