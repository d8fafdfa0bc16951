_base_ = [
    "../_base_/models/encoder_dinov2-small-p14.py",
    "../_base_/schedules/finetune.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="Classifier",
    tokenizer=dict(renderer=dict(blur=1.2)),
    neck=dict(mode="rings"),
    head=dict(type="ClassificationHead"),
)

shapes = dict(type="ShapeFolder", data_root="data/my_shapes")
pose = dict(type="Canonicalize", pose="upright")
stretch = dict(type="RandomStretch", low=0.85, high=1.15)
train_dataloader = dict(batch_size=8, dataset=dict(**shapes, pipeline=[pose, stretch]))
val_dataloader = dict(batch_size=8, dataset=dict(**shapes, split="val", pipeline=[pose]))
test_dataloader = dict(batch_size=8, dataset=dict(**shapes, split="test", pipeline=[pose]))

optim_wrapper = dict(
    optimizer=dict(lr=1e-5), paramwise_cfg=dict(layer_decay=0.8, lr_mult=dict(head=20))
)
auto_scale_lr = dict(base_batch_size=8)
train_cfg = dict(max_epochs=5)
default_hooks = dict(logger=dict(interval=10), checkpoint=dict(save_best="accuracy"))
