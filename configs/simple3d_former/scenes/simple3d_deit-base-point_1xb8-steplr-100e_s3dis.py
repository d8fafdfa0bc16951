_base_ = [
    "../../_base_/models/simple3d_deit-base.py",
    "../../_base_/datasets/s3dis.py",
    "../../_base_/schedules/steps.py",
    "../../_base_/default_runtime.py",
]

model = dict(
    type="SceneSegmentor",
    tokenizer=dict(type="PointTokenizer", in_channels=9, strides=(4, 4)),
    neck=dict(type="TransitionUp"),
    head=dict(type="PartHead", parts_per_class=[13]),
    teacher=dict(batch_size=8),
)

# The authors scale each block, and shift it by up to 0.1 m, which has this deviation.
scale_shift = dict(
    type="mmdet3d.GlobalRotScaleTrans",
    rot_range=[0.0, 0.0],
    scale_ratio_range=[0.8, 1.25],
    translation_std=[0.058, 0.058, 0.058],
)
train_dataloader = dict(
    dataset=dict(pipeline=[*_base_.load, _base_.block, _base_.colours, scale_shift, _base_.pack])
)

optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, fused=True))
param_scheduler = [dict(type="StepLR", step_size=20, gamma=0.5)]
auto_scale_lr = dict(base_batch_size=8)
train_cfg = dict(max_epochs=100, val_interval=5)
val_evaluator = dict(type="SceneIoU")
test_evaluator = dict(type="SceneIoU")
default_hooks = dict(checkpoint=dict(save_best="miou"))
