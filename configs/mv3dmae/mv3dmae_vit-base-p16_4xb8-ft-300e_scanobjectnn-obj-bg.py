_base_ = "mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

scans = dict(type="ScanObjectNN", data_root="data/ScanObjectNN", variant="OBJ-BG")
sample = dict(type="SamplePoints", num_points=2048)
# As in I2P-MAE: scans face any way, and keep their real proportions.
augment = [dict(type="RandomStretch", low=0.9, high=1.1), dict(type="RandomTurn")]
train_dataloader = dict(dataset=dict(**scans, pipeline=[sample, *augment]))
val_dataloader = test_dataloader = dict(dataset=dict(**scans, pipeline=[sample]))
model = dict(head=dict(num_classes=15))
