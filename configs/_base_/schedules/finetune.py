_base_ = "cosine.py"

# The rates of mv3dmae_dinov2-small-p14_1xb32-ft-6e_modelnet40, which is measured. At 1e-4,
# DINOv2's features get worse as it trains.
optim_wrapper = dict(
    optimizer=dict(lr=3e-5),
    paramwise_cfg=dict(layer_decay=0.85, spare_new_layers=True, lr_mult=dict(head=7)),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=0.03, by_epoch=False)]
