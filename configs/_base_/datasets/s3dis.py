_base_ = "mmdet3d::_base_/datasets/s3dis-seg.py"

# mmdet3d's steps serve as they are, but for the paper's blocks. Its loaders and metric do not,
# since they validate on the test split.
stock = [dict(step, type=f"mmdet3d.{step.type}", _scope_=None) for step in _base_.train_pipeline]
_base_.clear()
load = stock[:2]
block, colours, pack = stock[3:]
block.update(enlarge_size=0.0, min_unique_num=1024, ignore_index=None)

rooms = dict(type="S3DIS", data_root="data/s3dis")
train_dataloader = dict(
    batch_size=8,
    num_workers=8,
    persistent_workers=True,
    dataset=dict(**rooms, points_per_sample=4096, pipeline=[*load, block, colours, pack]),
)
# Whole rooms; the model cuts them into blocks.
whole = dict(**rooms, pipeline=[*load, colours, pack])
val_dataloader = dict(batch_size=1, num_workers=1, dataset=dict(**whole, split="val"))
test_dataloader = dict(batch_size=1, num_workers=1, dataset=dict(**whole, split="test"))
