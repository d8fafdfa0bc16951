load = [
    dict(type="mmdet3d.LoadPointsFromFile", coord_type="DEPTH", use_dim=6, use_color=True),
    dict(
        type="mmdet3d.LoadAnnotations3D", with_bbox_3d=False, with_label_3d=False, with_seg_3d=True
    ),
]
colours = dict(type="mmdet3d.NormalizePointsColor", color_mean=None)
block = dict(
    type="mmdet3d.IndoorPatchPointSample",
    num_points=4096,
    block_size=1.0,
    enlarge_size=0.0,
    min_unique_num=1024,
    use_normalized_coord=True,
)
pack = dict(type="mmdet3d.Pack3DDetInputs", keys=["points", "pts_semantic_mask"])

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
