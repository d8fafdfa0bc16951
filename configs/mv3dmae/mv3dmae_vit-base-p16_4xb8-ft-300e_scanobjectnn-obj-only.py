_base_ = "mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-bg.py"

train_dataloader = dict(dataset=dict(variant="OBJ-ONLY"))
val_dataloader = dict(dataset=dict(variant="OBJ-ONLY"))
test_dataloader = dict(dataset=dict(variant="OBJ-ONLY"))
