_base_ = "../mv3dmae/mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40.py"

shapes = dict(_delete_=True, type="GeneratedShapes")
train_dataloader = dict(batch_size=8, dataset=dict(**shapes, split="train"))
val_dataloader = dict(dataset=dict(**shapes, split="val"))
test_dataloader = dict(dataset=dict(**shapes, split="test"))

load_from = "work_dirs/demo_mv3dmae"
train_cfg = dict(max_epochs=1)
model = dict(head=dict(num_classes=6))
