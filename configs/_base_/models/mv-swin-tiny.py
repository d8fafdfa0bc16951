_base_ = "mv-swin.py"

shape_encoder = dict(
    embed_dims=16, depths=(1, 2, 2), num_heads=(1, 2, 4), window_size=7, out_dims=512
)
point_decoder = dict(hidden_dims=(512, 512), num_points=1024)
