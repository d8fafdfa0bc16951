_base_ = [
    "../_base_/models/encoder_deit-tiny-p16.py",
    "../_base_/models/mv-swin-tiny.py",
    "../_base_/datasets/modelnet40_cpu.py",
    "../_base_/schedules/pretrain.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv-swin_tiny_1xb16-coslr-4e_modelnet40"
model = dict(
    type="MaskedAutoencoder",
    decoder=dict(type="MAEDecoder", embed_dims=128, depth=2, num_heads=4, new=True),
    shape_encoder=_base_.shape_encoder,
    point_decoder=_base_.point_decoder,
    loss_2d=dict(type="MaskedMSELoss"),
    # This small model's Chamfer is some 30 times the paper's. At the paper's weight of 25 it
    # drowns the pixel loss, and the new decoder draws textures for Mv-Swin instead of shapes.
    loss_3d=dict(type="ChamferLoss", loss_weight=0.1),
    mask_ratio=0.75,
    # A new decoder's visible patches get no pixel loss, and a short run leaves them as noise.
    paste_visible=True,
)
optim_wrapper = dict(paramwise_cfg=dict(lr_mult=dict(decoder=20)))
train_cfg = dict(max_epochs=2, val_begin=0, val_interval=1)
