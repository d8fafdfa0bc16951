_base_ = "mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-bg.py"

train_dataloader = dict(dataset=dict(variant="PB-T50-RS"))
val_dataloader = dict(dataset=dict(variant="PB-T50-RS"))
test_dataloader = dict(dataset=dict(variant="PB-T50-RS"))

# Any validation split would hold copies of the training scans, so no epoch is chosen.
final_fit = True
