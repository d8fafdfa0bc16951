_base_ = "mv3dmae_vit-base-p16_svm_scanobjectnn-obj-bg.py"

test_dataloader = dict(dataset=dict(variant="PB-T50-RS"))
