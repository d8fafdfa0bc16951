_base_ = "cosine.py"

# Rates for DINOv2, whose features get worse as it trains at 1e-4.
optim_wrapper = dict(
    optimizer=dict(lr=3e-5),
    paramwise_cfg=dict(layer_decay=0.85, spare_new_layers=True, lr_mult=dict(head=7)),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=0.03, by_epoch=False)]
