_base_ = [
    "../_base_/models/encoder_vit-base-p16.py",
    "../_base_/datasets/modelnet40.py",
    "../_base_/schedules/finetune.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55"
model = dict(
    type="Classifier",
    tokenizer=dict(learn_positions=True),
    backbone=dict(drop_path_rate=0.1),
    neck=dict(group_attention=True),
    head=dict(
        type="ClassificationHead", num_classes=40, batch_norm=True, dropout=0.3, label_smoothing=0.2
    ),
)
# The rates of mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40, which is measured after these stages.
optim_wrapper = dict(optimizer=dict(lr=2e-4), paramwise_cfg=dict(layer_decay=0.9))
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
