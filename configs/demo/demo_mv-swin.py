_base_ = "../mv3dmae/mv-swin_tiny_1xb16-coslr-4e_modelnet40.py"

shapes = dict(_delete_=True, type="GeneratedShapes")
train_dataloader = dict(batch_size=8, dataset=dict(**shapes, split="train"))
val_dataloader = dict(dataset=dict(**shapes, split="val"))
test_dataloader = dict(dataset=dict(**shapes, split="test"))

train_cfg = dict(max_epochs=16, val_interval=4)
