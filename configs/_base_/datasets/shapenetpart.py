dataset = dict(type="ShapeNetPart", data_root="data/shapenetpart")
test_pipeline = [dict(type="SamplePoints", num_points=2048)]
train_pipeline = [
    *test_pipeline,
    dict(type="RandomStretch", low=0.8, high=1.25),
    dict(type="NormalizePoints"),
]

loader = dict(batch_size=4, num_workers=4, persistent_workers=True)
train_dataloader = dict(**loader, dataset=dict(**dataset, split="train", pipeline=train_pipeline))
val_dataloader = dict(**loader, dataset=dict(**dataset, split="val", pipeline=test_pipeline))
test_dataloader = dict(**loader, dataset=dict(**dataset, split="test", pipeline=test_pipeline))
