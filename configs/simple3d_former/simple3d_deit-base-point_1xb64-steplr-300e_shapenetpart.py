_base_ = [
    "../_base_/models/simple3d_deit-base.py",
    "../_base_/datasets/shapenetpart_normals.py",
    "../_base_/schedules/steps.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="Segmentor",
    tokenizer=dict(type="PointTokenizer", in_channels=6, num_categories=16, strides=(1, 4)),
    neck=dict(type="TransitionUp"),
    head=dict(type="PartHead", parts_per_class=[4, 2, 2, 4, 4, 3, 3, 2, 4, 2, 6, 2, 3, 3, 3, 3]),
)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.05, momentum=0.9, fused=True))
param_scheduler = [dict(type="StepLR", step_size=100, gamma=0.1)]
train_cfg = dict(max_epochs=300)
val_evaluator = dict(type="PartIoU")
test_evaluator = dict(type="PartIoU")
default_hooks = dict(checkpoint=dict(save_best="instance_miou"))
