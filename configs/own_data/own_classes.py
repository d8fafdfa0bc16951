# `fit --finetune` trains with this too, on its own model.
_base_ = [
    "../_base_/models/classifier_dinov2-small-p14-splats.py",
    "../_base_/schedules/finetune.py",
    "../_base_/default_runtime.py",
]

shapes = dict(type="ShapeFolder", data_root="data/my_shapes")
pose = dict(type="Canonicalize", pose="upright", square_up=True)
# No mirroring, since a left and a right part may be two classes.
stretch = dict(type="RandomStretch", low=0.9, high=1.1)
train_dataloader = dict(batch_size=32, dataset=dict(**shapes, pipeline=[pose, stretch]))
val_dataloader = dict(batch_size=8, dataset=dict(**shapes, split="val", pipeline=[pose]))
test_dataloader = dict(batch_size=8, dataset=dict(**shapes, split="test", pipeline=[pose]))

train_cfg = dict(max_epochs=5)
default_hooks = dict(logger=dict(interval=10), checkpoint=dict(save_best="accuracy"))
