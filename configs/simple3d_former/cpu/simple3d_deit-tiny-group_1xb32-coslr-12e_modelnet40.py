_base_ = "simple3d_deit-tiny-group_1xb32-coslr-28e_modelnet10.py"

# Voxels made from the points as they are read.
points = dict(type="ModelNet", data_root="data/modelnet40")
voxelize = dict(type="Voxelize", size=30)
augment = [dict(type="RandomStretch", low=0.9, high=1.1), dict(type="RandomMirror")]
train_dataloader = dict(dataset=dict(**points, min_per_class=100, pipeline=[*augment, voxelize]))
val_dataloader = test_dataloader = dict(dataset=dict(**points, pipeline=[voxelize]))
train_cfg = dict(max_epochs=12)
model = dict(head=dict(num_classes=40))
