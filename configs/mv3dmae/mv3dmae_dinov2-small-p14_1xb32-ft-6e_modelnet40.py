_base_ = [
    "../_base_/models/classifier_dinov2-small-p14-splats.py",
    "../_base_/datasets/modelnet40_cpu.py",
    "../_base_/schedules/finetune.py",
    "../_base_/default_runtime.py",
]

pose = dict(type="Canonicalize", pose="upright", square_up=True)
augment = [
    dict(type="RandomMirror", axis="x"),
    dict(type="RandomMirror", axis="z"),
    dict(type="RandomStretch", low=0.9, high=1.1),
]
train_dataloader = dict(batch_size=32, dataset=dict(pipeline=[pose, *augment]))
val_dataloader = dict(batch_size=4, dataset=dict(pipeline=[pose]))
test_dataloader = dict(batch_size=4, dataset=dict(pipeline=[pose]))

train_cfg = dict(max_epochs=6)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
model = dict(head=dict(num_classes=40))
