_base_ = "mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40.py"

train_dataloader = dict(dataset=dict(missing_views=9))
test_dataloader = dict(dataset=dict(missing_views=9))
