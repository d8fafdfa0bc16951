_base_ = [
    "../_base_/models/encoder_deit-tiny-p16.py",
    "../_base_/datasets/modelnet40_cpu.py",
    "../_base_/schedules/cosine.py",
    "../_base_/default_runtime.py",
]

load_from = "work_dirs/mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40"
model = dict(
    type="Classifier",
    tokenizer=dict(learn_positions=True),
    neck=dict(group_attention=True),
    head=dict(
        type="ClassificationHead", num_classes=40, batch_norm=True, dropout=0.3, label_smoothing=0.2
    ),
)
optim_wrapper = dict(optimizer=dict(lr=2e-4), paramwise_cfg=dict(layer_decay=0.9))
auto_scale_lr = dict(base_batch_size=16)
train_cfg = dict(max_epochs=4)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
