dataset = dict(type="ModelNet", data_root="data/modelnet40")
test_pipeline = [dict(type="SamplePoints", num_points=8192)]
train_pipeline = [*test_pipeline, dict(type="RandomStretch"), dict(type="NormalizePoints")]

loader = dict(batch_size=8, num_workers=4, persistent_workers=True)
train_dataloader = dict(**loader, dataset=dict(**dataset, split="train", pipeline=train_pipeline))
val_dataloader = dict(**loader, dataset=dict(**dataset, split="val", pipeline=test_pipeline))
test_dataloader = dict(**loader, dataset=dict(**dataset, split="test", pipeline=test_pipeline))
