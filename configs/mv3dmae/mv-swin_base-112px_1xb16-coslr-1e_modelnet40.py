_base_ = "mv-swin_base_4xb4-coslr-300e_shapenet55.py"

# The paper's first stage for a CPU: smaller views and clouds, and one epoch at a higher rate.
shapes = dict(_delete_=True, type="ModelNet", data_root="data/modelnet40")
sample = dict(type="SamplePoints", num_points=1024)
augment = _base_.train_pipeline[1:]
loader = dict(batch_size=16, num_workers=0)
train_dataloader = dict(**loader, dataset=dict(**shapes, pipeline=[sample, *augment]))
val_dataloader = dict(**loader, dataset=dict(**shapes, split="val", per_class=4, pipeline=[sample]))
test_dataloader = dict(**loader, dataset=dict(**shapes, split="test", pipeline=[sample]))

model = dict(renderer=dict(image_size=112), point_decoder=dict(num_points=1024))
optim_wrapper = dict(optimizer=dict(lr=5e-4))
train_cfg = dict(max_epochs=1)
