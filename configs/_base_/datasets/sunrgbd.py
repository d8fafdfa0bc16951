load = dict(type="mmdet3d.LoadPointsFromFile", coord_type="DEPTH", use_dim=3)
boxes = dict(type="mmdet3d.LoadAnnotations3D")
augment = [
    dict(type="mmdet3d.RandomFlip3D", sync_2d=False, flip_ratio_bev_horizontal=0.5),
    dict(
        type="mmdet3d.GlobalRotScaleTrans",
        rot_range=[-0.523599, 0.523599],
        scale_ratio_range=[0.85, 1.15],
    ),
    dict(type="RandomCuboid"),
    dict(type="mmdet3d.PointSample", num_points=20000),
]
pack = dict(type="mmdet3d.Pack3DDetInputs", keys=["points", "gt_bboxes_3d", "gt_labels_3d"])

scans = dict(type="SUNRGBD", data_root="data/sunrgbd", val_fraction=0.05)
loader = dict(batch_size=8, num_workers=4, persistent_workers=True)
train_dataloader = dict(**loader, dataset=dict(**scans, pipeline=[load, boxes, *augment, pack]))
val_dataloader = dict(**loader, dataset=dict(**scans, split="val", pipeline=[load, pack]))
test_dataloader = dict(**loader, dataset=dict(**scans, split="test", pipeline=[load, pack]))
