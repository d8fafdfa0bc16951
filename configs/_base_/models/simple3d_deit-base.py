# The trunk and its teacher. Each config adds a task, a tokenizer, a neck and a head.
model = dict(
    pretrained="timm/deit_base_patch16_224.fb_in1k",
    backbone=dict(type="VisionTransformer", embed_dims=768),
    teacher=dict(
        type="TeacherLoss",
        dataset=dict(type="PhotoFolder", data_root="data/photos"),
        batch_size=64,
        loss_weight=0.1,
        num_workers=4,
    ),
)
