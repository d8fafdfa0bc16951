# The authors' scripts read grids of the aligned ModelNet40; the original meshes face several ways.
dataset = dict(type="VoxelFolder", data_root="data/modelnet40_voxels")

loader = dict(batch_size=64, num_workers=4, persistent_workers=True)
train_dataloader = dict(**loader, dataset=dict(**dataset, split="train"))
val_dataloader = dict(**loader, dataset=dict(**dataset, split="val"))
test_dataloader = dict(**loader, dataset=dict(**dataset, split="test"))
