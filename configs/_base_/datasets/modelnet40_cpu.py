# For a CPU: at most 1,024 points, milder stretching, and no workers to compete for the cores.
dataset = dict(type="ModelNet", data_root="data/modelnet40")
test_pipeline = [dict(type="SamplePoints", num_points=1024)]
train_pipeline = [
    *test_pipeline,
    dict(type="RandomStretch", low=0.9, high=1.1),
    dict(type="NormalizePoints"),
]

loader = dict(batch_size=16, num_workers=0)
train_dataloader = dict(**loader, dataset=dict(**dataset, split="train", pipeline=train_pipeline))
val_dataloader = dict(**loader, dataset=dict(**dataset, split="val", pipeline=test_pipeline))
test_dataloader = dict(**loader, dataset=dict(**dataset, split="test", pipeline=test_pipeline))
