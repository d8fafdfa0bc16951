_base_ = "simple3d_deit-tiny-group-both_1xb32-coslr-2e_modelnet10.py"

model = dict(pretrained=None, teacher=None)
# A random trunk needs the full rate, not a fine-tuning one.
optim_wrapper = dict(paramwise_cfg=dict(lr_mult=dict(backbone=1)))
