_base_ = [
    "../_base_/models/mv-swin.py",
    "../_base_/datasets/shapenet55.py",
    "../_base_/schedules/pretrain.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="PointAutoencoder",
    renderer=dict(type="DepthRenderer", image_size=224, learn_smoothing=False),
    shape_encoder=_base_.shape_encoder,
    point_decoder=_base_.point_decoder,
    loss_3d=dict(type="ChamferLoss"),
)
default_hooks = dict(checkpoint=dict(save_best="chamfer"))
