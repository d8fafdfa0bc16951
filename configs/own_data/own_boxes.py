_base_ = "../simple3d_former/scenes/simple3d_deit-base-detr_1xb8-coslr-90e_sunrgbd.py"

model = dict(pretrained="timm/deit_tiny_patch16_224.fb_in1k", backbone=dict(embed_dims=192))

scans = dict(type="SceneFolder", data_root="data/my_scans", annotations="boxes", val_fraction=0.1)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=scans)
