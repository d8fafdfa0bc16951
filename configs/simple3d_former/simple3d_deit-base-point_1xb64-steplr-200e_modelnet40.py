_base_ = [
    "../_base_/models/simple3d_deit-base.py",
    "../_base_/datasets/modelnet40_normals.py",
    "../_base_/schedules/steps.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="Classifier",
    tokenizer=dict(type="PointTokenizer", in_channels=6, strides=(1, 4)),
    neck=dict(type="TransitionUp", average=True),
    head=dict(type="ClassificationHead", num_classes=40),
    teacher=None,  # The authors' point classifier has none.
)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.01, momentum=0.9, fused=True))
param_scheduler = [dict(type="StepLR", step_size=50, gamma=0.3)]
train_cfg = dict(max_epochs=200)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
