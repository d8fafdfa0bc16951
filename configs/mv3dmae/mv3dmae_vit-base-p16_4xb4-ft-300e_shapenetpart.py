_base_ = [
    "../_base_/models/encoder_vit-base-p16.py",
    "../_base_/datasets/shapenetpart.py",
    "../_base_/schedules/finetune.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55"
model = dict(
    type="Segmentor",
    tokenizer=dict(learn_positions=True),
    backbone=dict(drop_path_rate=0.1),
    neck=dict(type="BackProjection", mode="max"),
    head=dict(type="PartHead", parts_per_class=[4, 2, 2, 4, 4, 3, 3, 2, 4, 2, 6, 2, 3, 3, 3, 3]),
)
# The rates of mv3dmae_deit-tiny-p16_1xb4-ft-30e_shapenetpart-car, which is measured.
optim_wrapper = dict(optimizer=dict(lr=2e-4), paramwise_cfg=dict(layer_decay=0.9))
auto_scale_lr = dict(base_batch_size=16)
val_evaluator = dict(type="PartIoU")
test_evaluator = dict(type="PartIoU")
default_hooks = dict(checkpoint=dict(save_best="instance_miou"))
