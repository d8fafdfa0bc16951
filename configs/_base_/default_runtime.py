default_scope = "mv3dmae"
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, ignore_last=False),
    throughput=dict(type="ThroughputHook"),
    pictures=dict(type="PictureHook"),
    teacher_photos=dict(type="TeacherPhotoHook"),
    checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2, minutes=30),
)
log_processor = dict(window_size=50, num_digits=5)
visualizer = dict(type="Visualizer", vis_backends=[dict(type="LocalVisBackend")])
env_cfg = dict(mp_cfg=dict(mp_start_method="fork"), dist_cfg=dict(timeout=1800))
randomness = dict(seed=0, deterministic=False)

precision = "auto"
sync_bn = "torch"
activation_checkpointing = None
select_on_test = False
load_from = None
resume = False
