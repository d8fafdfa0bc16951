_base_ = "../mv3dmae/mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40.py"

shapes = dict(_delete_=True, type="GeneratedShapes")
train_dataloader = dict(batch_size=4, dataset=dict(**shapes, split="train"))
val_dataloader = dict(dataset=dict(**shapes, split="val"))
test_dataloader = dict(dataset=dict(**shapes, split="test"))

load_from = "work_dirs/demo_mv-swin"
train_cfg = dict(max_epochs=6, val_interval=2)
# An easier mask and higher rates, to learn something in a minute.
model = dict(mask_ratio=0.5)
optim_wrapper = dict(optimizer=dict(lr=4e-4), paramwise_cfg=dict(lr_mult=dict(decoder=6)))
