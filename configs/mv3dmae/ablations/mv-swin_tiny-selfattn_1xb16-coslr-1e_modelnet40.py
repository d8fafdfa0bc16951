_base_ = "mv-swin_tiny_1xb16-coslr-1e_modelnet40.py"

model = dict(shape_encoder=dict(view_attention="self"))
