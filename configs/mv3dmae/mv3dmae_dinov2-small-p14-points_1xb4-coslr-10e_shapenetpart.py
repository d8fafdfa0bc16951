_base_ = [
    "../_base_/models/point_features_parts.py",
    "../_base_/datasets/shapenetpart.py",
    "../_base_/schedules/cosine.py",
    "../_base_/default_runtime.py",
]

# The features of `fit --task parts`. With frozen_stages=-1 the trunk trains too.
model = dict(
    type="Segmentor",
    backbone=dict(frozen_stages=12),
    head=dict(type="PartHead", hidden_dims=(256,), coordinate_bands=5, dropout=0.1),
)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
auto_scale_lr = dict(base_batch_size=4)
train_cfg = dict(max_epochs=10)
val_evaluator = dict(type="PartIoU")
test_evaluator = dict(type="PartIoU")
default_hooks = dict(checkpoint=dict(save_best="instance_miou"))
# The views are drawn on the host, which leaves little to compile.
compile = False
