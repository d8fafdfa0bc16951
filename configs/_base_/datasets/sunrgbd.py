_base_ = "mmdet3d::_base_/datasets/sunrgbd-3d.py"

# mmdet3d's steps serve, without the height channel and with 3DETR's cuboids. Its loaders and metric
# do not, since they validate on the test split.
stock = [dict(step, type=f"mmdet3d.{step.type}", _scope_=None) for step in _base_.train_pipeline]
_base_.clear()
load, boxes, flip, turn, sample, pack = stock
load.update(use_dim=3, shift_height=False)
turn.update(shift_height=False)
augment = [flip, turn, dict(type="RandomCuboid"), sample]

scans = dict(type="SUNRGBD", data_root="data/sunrgbd", val_fraction=0.05)
loader = dict(batch_size=8, num_workers=4, persistent_workers=True)
train_dataloader = dict(**loader, dataset=dict(**scans, pipeline=[load, boxes, *augment, pack]))
val_dataloader = dict(**loader, dataset=dict(**scans, split="val", pipeline=[load, pack]))
test_dataloader = dict(**loader, dataset=dict(**scans, split="test", pipeline=[load, pack]))
