_base_ = "../simple3d_deit-base-group_1xb64-steplr-100e_modelnet40.py"

model = dict(pretrained=None, teacher=None)
