_base_ = [
    "../_base_/models/simple3d_deit-base.py",
    "../_base_/datasets/modelnet40_voxels.py",
    "../_base_/schedules/steps.py",
    "../_base_/default_runtime.py",
]

model = dict(
    type="Classifier",
    # Models are y up, so y is the z along which the paper groups ModelNet. A column passes through
    # one layer, as in Eq. 6; the authors' code then sends each through all 12 blocks as well.
    tokenizer=dict(type="VoxelTokenizer", grid_size=30, cell_size=6, scheme="group", axis="y"),
    neck=dict(type="ViewReadout"),
    head=dict(type="ClassificationHead", num_classes=40),
)
# The paper's rate of 0.01 never takes effect, because its code's 2,000 warm-up steps advance once
# an epoch. These are the rates that result: 5e-6 x (epoch + 1), halved every 20 epochs.
optim_wrapper = dict(optimizer=dict(type="Adam", lr=5e-4, fused=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, end=100),
    dict(type="StepLR", step_size=20, gamma=0.5),
]
train_cfg = dict(max_epochs=100)
default_hooks = dict(checkpoint=dict(save_best="accuracy"))
