# AdamW on a cosine. A config that starts from this sets its own rates.
optim_wrapper = dict(
    constructor="LayerDecayConstructor",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.05, fused=True),
    clip_grad=dict(max_norm=10.0),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=1 / 30, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=32)

train_cfg = dict(type="TrainLoop", max_epochs=300, val_interval=1)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
val_evaluator = dict(type="Accuracy")
test_evaluator = dict(type="Accuracy")
