_base_ = [
    "../_base_/models/encoder_deit-tiny-p16.py",
    "../_base_/datasets/shapenetpart.py",
    "../_base_/schedules/cosine.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40"
model = dict(
    type="Segmentor",
    tokenizer=dict(learn_positions=True),
    neck=dict(type="BackProjection", mode="concat"),
    head=dict(
        type="PartHead",
        parts_per_class=[4],
        hidden_dims=(128, 128),
        coordinate_bands=5,
        dropout=0.1,
    ),
)
cars = dict(num_workers=0, dataset=dict(categories=["car"]))
train_dataloader = val_dataloader = test_dataloader = cars

optim_wrapper = dict(
    optimizer=dict(lr=2e-4), paramwise_cfg=dict(layer_decay=0.9, lr_mult=dict(head=10))
)
auto_scale_lr = dict(base_batch_size=4)
train_cfg = dict(max_epochs=30, val_interval=5)
val_evaluator = dict(type="PartIoU")
test_evaluator = dict(type="PartIoU")
default_hooks = dict(checkpoint=dict(interval=5, save_best="instance_miou"))
