_base_ = "../simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2.py"

model = dict(tokenizer=dict(cell_size=9))
train_dataloader = dict(batch_size=32)
auto_scale_lr = dict(base_batch_size=32)
