_base_ = [
    "../../_base_/models/simple3d_deit-base.py",
    "../../_base_/datasets/sunrgbd.py",
    "../../_base_/default_runtime.py",
]

model = dict(
    type="Detector",
    tokenizer=dict(type="SetAbstraction", transitions=dict(type="PointTokenizer", strides=(1, 4))),
    neck=dict(type="TransitionUp"),
    head=dict(type="DETRHead", num_classes=10),
    loss=dict(type="SetPredictionLoss"),
    teacher=None,  # The paper names none for detection.
)

# 3DETR's recipe, with a lower rate for the pre-trained trunk.
optim_wrapper = dict(
    constructor="LayerDecayConstructor",
    optimizer=dict(type="AdamW", lr=7e-4, weight_decay=0.1, fused=True),
    paramwise_cfg=dict(lr_mult=dict(backbone=0.1), decay_all=True),
    clip_grad=dict(max_norm=0.1),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=9 / 1080, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=8)

train_cfg = dict(type="TrainLoop", max_epochs=1080, val_interval=10)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
val_evaluator = dict(type="SceneAP")
test_evaluator = dict(type="SceneAP")
default_hooks = dict(checkpoint=dict(save_best="ap25"))
