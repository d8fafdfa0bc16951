_base_ = "simple3d_deit-base-detr_1xb8-coslr-1080e_sunrgbd.py"

param_scheduler = [dict(type="WarmupCosineLR", warmup=0.1, by_epoch=False)]
train_cfg = dict(max_epochs=90)
