_base_ = "../mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

sample = dict(type="SamplePoints", num_points=4096)
train_dataloader = dict(dataset=dict(crop=0.5, pipeline=[sample, *_base_.train_pipeline[1:]]))
val_dataloader = dict(dataset=dict(crop=0.5, pipeline=[sample]))
test_dataloader = dict(dataset=dict(crop=0.5, pipeline=[sample]))
