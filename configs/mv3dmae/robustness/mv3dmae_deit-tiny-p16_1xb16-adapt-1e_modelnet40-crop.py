_base_ = "mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40.py"

train_dataloader = dict(dataset=dict(crop=0.5))
test_dataloader = dict(dataset=dict(crop=0.5))
allow_fewer_points = True  # Half of the 1,024 are left.
