_base_ = "../simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2.py"

model = dict(tokenizer=dict(scheme="projection", cell_size=9))
