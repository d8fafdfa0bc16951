_base_ = "simple3d_deit-tiny-group_1xb32-coslr-28e_modelnet10.py"

photos = dict(type="PhotoFolder", data_root="data/photos", val_fraction=1 / 3)
deit = "timm/deit_tiny_patch16_224.fb_in1k"
model = dict(
    teacher=dict(type="TeacherLoss", weights=deit, dataset=photos, batch_size=2, loss_weight=0.1)
)
test_cfg = dict(teacher_agreement=dict(weights=deit, dataset=photos))
train_dataloader = dict(dataset=dict(min_per_class=0, per_class=200, pipeline=_base_.augment[-1:]))
train_cfg = dict(max_epochs=2)
