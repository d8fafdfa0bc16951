_base_ = [
    "../_base_/models/encoder_vit-base-p16.py",
    "../_base_/models/mv-swin.py",
    "../_base_/datasets/shapenet55.py",
    "../_base_/schedules/pretrain.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv-swin_base_4xb4-coslr-300e_shapenet55"
model = dict(
    type="MaskedAutoencoder",
    decoder=dict(type="MAEDecoder", embed_dims=512, depth=8, num_heads=16),
    shape_encoder=_base_.shape_encoder,
    point_decoder=_base_.point_decoder,
    loss_2d=dict(type="MaskedMSELoss", pixel_std=0.226),
    loss_3d=dict(type="ChamferLoss", loss_weight=25.0),
    mask_ratio=0.75,
)

linear_svm = dict(
    dataset=dict(type="ModelNet", data_root="data/modelnet40", pipeline=_base_.test_pipeline),
    num_workers=4,
    standardize=False,
)
val_cfg = dict(linear_svm=linear_svm)
test_cfg = dict(linear_svm=linear_svm)
custom_hooks = [dict(type="LossBalanceHook")]
# There is no save_best: the best of 30 noisy SVM scores would be the luckiest epoch, not the best.
