_base_ = "../simple3d_deit-base-projection_1xb64-steplr-100e_modelnet40.py"

model = dict(tokenizer=dict(axis="z"))
