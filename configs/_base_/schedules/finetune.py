# The recipe of mv3dmae_dinov2-small-p14_1xb32-ft-5e_modelnet40, whose result is measured.
optim_wrapper = dict(
    constructor="LayerDecayConstructor",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(layer_decay=0.85, lr_mult=dict(head=10)),
    clip_grad=dict(max_norm=10.0),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=0.1, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=32)

train_cfg = dict(max_epochs=300, val_interval=1)
val_cfg = dict()
test_cfg = dict()
val_evaluator = dict(type="Accuracy")
test_evaluator = dict(type="Accuracy")
