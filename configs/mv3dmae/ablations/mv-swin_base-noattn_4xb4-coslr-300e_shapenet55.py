_base_ = "../mv-swin_base_4xb4-coslr-300e_shapenet55.py"

model = dict(shape_encoder=dict(view_attention="none"))
