_base_ = "../simple3d_former/cpu/simple3d_deit-tiny-point_1xb8-coslr-60e_shapenetpart-car.py"

model = dict(tokenizer=dict(in_channels=3, num_categories=0))

sample = dict(type="SamplePoints", num_points=1024, repeat=True)
augment = [dict(type="RandomStretch", low=0.9, high=1.1)]
shapes = dict(_delete_=True, type="PartFolder", data_root="data/my_parts")
train_dataloader = dict(dataset=dict(**shapes, pipeline=[sample, *augment]))
val_dataloader = dict(dataset=dict(**shapes, split="val", pipeline=[sample]))
test_dataloader = dict(dataset=dict(**shapes, split="test", pipeline=[sample]))
