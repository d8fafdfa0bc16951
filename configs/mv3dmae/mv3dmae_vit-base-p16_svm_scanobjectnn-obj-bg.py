_base_ = "mv3dmae_vit-base-p16_svm_modelnet40.py"

test_dataloader = dict(
    dataset=dict(type="ScanObjectNN", data_root="data/ScanObjectNN", variant="OBJ-BG")
)
