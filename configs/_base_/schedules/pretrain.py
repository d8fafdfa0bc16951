optim_wrapper = dict(
    constructor="LayerDecayConstructor",
    optimizer=dict(type="AdamW", lr=1e-4, betas=(0.9, 0.95), weight_decay=0.05, fused=True),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=1 / 30, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=16)

train_cfg = dict(type="TrainLoop", max_epochs=300, val_interval=10)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
val_evaluator = dict(type="ReconstructionError")
test_evaluator = dict(type="ReconstructionError")
