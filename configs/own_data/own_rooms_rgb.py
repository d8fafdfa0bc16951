_base_ = "../simple3d_former/scenes/simple3d_deit-tiny-point_1xb8-coslr-20e_s3dis.py"

rooms = dict(type="SceneFolder", data_root="data/my_rooms", annotations="labels", colours=True)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=rooms)
