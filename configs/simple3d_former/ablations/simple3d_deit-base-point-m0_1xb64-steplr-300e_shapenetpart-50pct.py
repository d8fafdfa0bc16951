_base_ = "../simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart.py"

train_dataloader = dict(dataset=dict(fraction=0.5))
model = dict(teacher=None)
