_base_ = [
    "../_base_/models/mv-swin-tiny.py",
    "../_base_/datasets/modelnet40_cpu.py",
    "../_base_/schedules/pretrain.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="PointAutoencoder",
    renderer=dict(type="DepthRenderer", image_size=112, learn_smoothing=False),
    shape_encoder=_base_.shape_encoder,
    point_decoder=_base_.point_decoder,
    loss_3d=dict(type="ChamferLoss"),
)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
train_cfg = dict(max_epochs=4, val_begin=0, val_interval=1)
default_hooks = dict(checkpoint=dict(save_best="chamfer"))
