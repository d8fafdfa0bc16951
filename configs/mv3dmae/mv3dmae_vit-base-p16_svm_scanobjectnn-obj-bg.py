_base_ = "mv3dmae_vit-base-p16_svm_modelnet40.py"

scans = dict(type="ScanObjectNN", data_root="data/ScanObjectNN", variant="OBJ-BG")
test_dataloader = dict(dataset=dict(**scans, pipeline=[dict(type="SamplePoints", num_points=2048)]))
