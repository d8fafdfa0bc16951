_base_ = "simple3d_deit-base-point_1xb64-steplr-200e_modelnet40.py"

model = dict(tokenizer=dict(in_channels=3), head=dict(num_classes=15))
scans = dict(type="ScanObjectNN", data_root="data/ScanObjectNN", variant="PB-T50-RS", normals=False)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=scans)

# Any validation split would hold copies of the training scans, so no epoch is chosen.
final_fit = True
