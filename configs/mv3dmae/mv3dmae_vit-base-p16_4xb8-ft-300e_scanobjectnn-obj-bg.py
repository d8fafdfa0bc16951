_base_ = "mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

scans = dict(type="ScanObjectNN", data_root="data/ScanObjectNN", variant="OBJ-BG")
train_dataloader = dict(dataset=scans)
val_dataloader = dict(dataset=scans)
test_dataloader = dict(dataset=scans)
