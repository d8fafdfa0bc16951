dataset = dict(type="ModelNet", data_root="data/modelnet40", normals=True)
# Evenly spread, as the first 1,024 points of a file are, which the authors take.
test_pipeline = [dict(type="SamplePoints", num_points=1024, repeat=True, farthest=True)]
train_pipeline = [*test_pipeline, dict(type="DropPoints"), dict(type="RandomScaleShift")]

loader = dict(batch_size=64, num_workers=4, persistent_workers=True)
train_dataloader = dict(**loader, dataset=dict(**dataset, split="train", pipeline=train_pipeline))
val_dataloader = dict(**loader, dataset=dict(**dataset, split="val", pipeline=test_pipeline))
test_dataloader = dict(**loader, dataset=dict(**dataset, split="test", pipeline=test_pipeline))
