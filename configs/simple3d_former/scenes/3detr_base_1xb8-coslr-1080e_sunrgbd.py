_base_ = "simple3d_deit-base-detr_1xb8-coslr-1080e_sunrgbd.py"

model = dict(
    pretrained=None,
    tokenizer=dict(transitions=None),
    backbone=dict(_delete_=True, type="DETREncoder"),
)
optim_wrapper = dict(paramwise_cfg=dict(lr_mult=dict(backbone=1)))
