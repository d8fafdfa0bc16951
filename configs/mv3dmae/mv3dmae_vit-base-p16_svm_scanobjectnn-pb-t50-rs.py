_base_ = "mv3dmae_vit-base-p16_svm_scanobjectnn-obj-bg.py"

test_dataloader = dict(dataset=dict(variant="PB-T50-RS"))
# Any validation split would hold copies of the training scans, so C is not chosen here. Give the
# `svm/c` that the OBJ-BG config reports for the same checkpoint, if it differs.
test_cfg = dict(linear_svm=dict(c_values=[1.0]))
