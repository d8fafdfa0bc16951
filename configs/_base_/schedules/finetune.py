_base_ = "cosine.py"

# The rates of mv3dmae_dinov2-small-p14_1xb32-ft-5e_modelnet40, which is measured. A 2D weight
# learns at 1.2e-5 to 1e-4, a new layer at 1e-4 and the head at 1e-3.
optim_wrapper = dict(
    optimizer=dict(lr=1e-4),
    paramwise_cfg=dict(layer_decay=0.85, spare_new_layers=True, lr_mult=dict(head=10)),
)
param_scheduler = [dict(type="WarmupCosineLR", warmup=0.1, by_epoch=False)]
