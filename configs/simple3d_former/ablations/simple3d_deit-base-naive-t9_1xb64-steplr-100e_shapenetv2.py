_base_ = "../simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2.py"

model = dict(tokenizer=dict(scheme="naive", cell_size=9))
activation_checkpointing = True  # 2,744 tokens a shape would otherwise keep 53 GB.
