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
    head=dict(type="PartHead"),
)
teacher = dict(batch_size=8)

optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.9, fused=True))
param_scheduler = [dict(type="StepLR", step_size=20, gamma=0.5)]
auto_scale_lr = dict(base_batch_size=8)
train_cfg = dict(max_epochs=100, val_interval=5)
val_evaluator = dict(type="SceneIoU")
test_evaluator = dict(type="SceneIoU")
default_hooks = dict(checkpoint=dict(save_best="miou"))
