_base_ = [
    "mv3dmae::_base_/schedules/cosine.py",
    "mv3dmae::_base_/default_runtime.py",
]
# Stored in checkpoints, so that a command without `--import` can name the missing module.
custom_imports = dict(imports=["triplanes"])

model = dict(
    type="Classifier",
    pretrained="timm/deit_tiny_patch16_224.fb_in1k",
    tokenizer=dict(type="TriplaneTokenizer", resolution=16, patch_size=4),
    backbone=dict(type="VisionTransformer", embed_dims=192, depth=2, early_exit=True),
    neck=dict(type="ViewReadout", mode="concat"),
    head=dict(type="ClassificationHead"),
)

shapes = dict(type="GeneratedShapes", train_shapes=20, test_shapes=10, num_points=512)
train_dataloader = dict(batch_size=12, dataset=dict(**shapes, split="train"))
val_dataloader = dict(batch_size=12, dataset=dict(**shapes, split="val"))
test_dataloader = dict(batch_size=12, dataset=dict(**shapes, split="test"))

optim_wrapper = dict(optimizer=dict(lr=1e-3))
auto_scale_lr = dict(base_batch_size=12)
train_cfg = dict(max_epochs=4, val_interval=4)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
