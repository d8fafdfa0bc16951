_base_ = "../simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2.py"

model = dict(pretrained=None, teacher=dict(weights="timm/deit_base_patch16_224.fb_in1k"))
