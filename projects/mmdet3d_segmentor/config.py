# mmdet3d's own data set, segmentor, head, metric and schedule, around a DeiT-tiny.
_base_ = [
    "mmdet3d::_base_/datasets/s3dis-seg.py",
    "mmdet3d::_base_/schedules/seg-cosine-50e.py",
    "mmdet3d::_base_/default_runtime.py",
]
custom_imports = dict(imports=["mv3dmae.models"])

model = dict(
    type="EncoderDecoder3D",
    data_preprocessor=dict(type="Det3DDataPreprocessor"),
    backbone=dict(
        type="mv3dmae.PointBackbone",
        pretrained="timm/deit_tiny_patch16_224.fb_in1k",
        tokenizer=dict(type="PointTokenizer", in_channels=9, strides=(4, 4)),
        backbone=dict(type="VisionTransformer"),
        neck=dict(type="TransitionUp"),
    ),
    decode_head=dict(
        type="DGCNNHead",
        fp_channels=(48, 128),  # The neck gives a quarter of the trunk's width.
        channels=128,
        num_classes=13,
        ignore_index=13,
        loss_decode=dict(type="mmdet.CrossEntropyLoss"),
    ),
    test_cfg=dict(
        mode="slide",
        num_points=4096,
        block_size=1.0,
        sample_rate=0.5,
        use_normalized_coord=True,
        batch_size=8,
    ),
)
