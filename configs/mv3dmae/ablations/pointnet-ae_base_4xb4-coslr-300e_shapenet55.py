_base_ = "../mv-swin_base_4xb4-coslr-300e_shapenet55.py"

model = dict(renderer=None, shape_encoder=dict(_delete_=True, type="PointNetEncoder"))
