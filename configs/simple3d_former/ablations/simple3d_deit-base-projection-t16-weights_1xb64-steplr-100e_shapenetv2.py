_base_ = "simple3d_deit-base-projection-t16_1xb64-steplr-100e_shapenetv2.py"

model = dict(teacher=None)
