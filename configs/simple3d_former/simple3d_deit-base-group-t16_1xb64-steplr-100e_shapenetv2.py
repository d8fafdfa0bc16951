_base_ = "simple3d_deit-base-group_1xb64-steplr-100e_modelnet40.py"

model = dict(tokenizer=dict(grid_size=128, cell_size=16, axis="z"), head=dict(num_classes=55))
shapenet = dict(dataset=dict(type="ShapeNetV2Voxels", data_root="data/ShapeNetCore.v2"))
train_dataloader = val_dataloader = test_dataloader = shapenet
