_base_ = "../simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart.py"

model = dict(teacher=dict(batch_size=32))
