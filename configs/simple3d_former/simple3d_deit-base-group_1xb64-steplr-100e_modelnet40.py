_base_ = [
    "../_base_/models/simple3d_deit-base.py",
    "../_base_/datasets/modelnet40_voxels.py",
    "../_base_/schedules/steps.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="Classifier",
    # Models are y up, so y is the z along which the paper groups ModelNet.
    tokenizer=dict(type="VoxelTokenizer", grid_size=30, cell_size=6, scheme="group", axis="y"),
    neck=dict(type="ViewReadout"),
    head=dict(type="ClassificationHead"),
)
# The paper's rate of 0.01 never takes effect: its warm-up advances once an epoch and peaks here.
optim_wrapper = dict(optimizer=dict(type="Adam", lr=1e-4, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=20),
    dict(type="StepLR", step_size=20, gamma=0.5),
]
train_cfg = dict(max_epochs=100)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
