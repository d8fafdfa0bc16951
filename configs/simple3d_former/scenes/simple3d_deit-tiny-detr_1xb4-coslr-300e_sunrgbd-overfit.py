_base_ = "simple3d_deit-base-detr_1xb8-coslr-1080e_sunrgbd.py"

# A check that a small detector can fit a few scenes. It scores the scenes that it trains on.
model = dict(
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    num_points=50_000,  # All of them, so that a scene has the same queries at every step.
    tokenizer=dict(
        num_centres=512,
        radius=0.2,
        neighbours=16,
        widths=(32, 64),
        transitions=dict(strides=(4, 4)),
    ),
    backbone=dict(embed_dims=192),
    head=dict(embed_dims=128, depth=3, hidden_dims=128, dropout=0.0, head_dropout=0.0),
    # With no augmentation, 3DETR's costs leave a box with a confident query that cannot reach it.
    loss=dict(centre_cost=25.0, objectness_cost=1.0, size_weight=5.0, angle_weight=0.3),
)

scans = dict(train_files=["sunrgbd_infos_train.pkl", "sunrgbd_infos_val.pkl"], split="trainval")
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    dataset=dict(**scans, pipeline=[_base_.load, _base_.boxes, _base_.pack]),
)
test_dataloader = dict(num_workers=0, dataset=dict(**scans, test_mode=True))
val_dataloader = val_cfg = val_evaluator = None

optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.01))
param_scheduler = [dict(type="WarmupCosineLR", warmup=0.05, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=4)
train_cfg = dict(max_epochs=300)
default_hooks = dict(checkpoint=dict(interval=50), logger=dict(interval=4))
