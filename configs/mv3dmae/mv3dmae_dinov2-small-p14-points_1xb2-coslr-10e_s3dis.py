_base_ = [
    "../_base_/models/point_features_rooms.py",
    "../_base_/datasets/s3dis.py",
    "../_base_/schedules/cosine.py",
    "../_base_/default_runtime.py",
]

# The features of `fit --task rooms`, on blocks of about a room. With frozen_stages=-1 the trunk
# trains too.
model = dict(
    type="SceneSegmentor",
    backbone=dict(frozen_stages=12),
    head=dict(type="PartHead", parts_per_class=[13], hidden_dims=(256,), dropout=0.1),
    block_size=5.0,
    num_points=32768,
    overlap=1,
    batch_size=1,
)
block = dict(_base_.block, block_size=5.0, num_points=32768)
pipeline = [*_base_.load, block, _base_.colours, _base_.pack]
train_dataloader = dict(batch_size=2, dataset=dict(points_per_sample=32768, pipeline=pipeline))

optim_wrapper = dict(optimizer=dict(lr=2e-3))
auto_scale_lr = dict(base_batch_size=2)
train_cfg = dict(max_epochs=10, val_interval=2)
val_evaluator = dict(type="SceneIoU")
test_evaluator = dict(type="SceneIoU")
default_hooks = dict(checkpoint=dict(save_best="miou"))
# The views are drawn on the host, and their number varies.
compile = False
