_base_ = "mv-swin_tiny_1xb16-coslr-1e_modelnet40.py"

model = dict(renderer=None, shape_encoder=dict(_delete_=True, type="PointNetEncoder", out_dims=512))
