# The 2D-to-3D half, which both pre-training stages must build alike.
shape_encoder = dict(
    type="MvSwin",
    embed_dims=56,
    depths=(2, 2, 6),
    num_heads=(3, 4, 12),
    head_dims=16,
    window_size=14,
    out_dims=1024,
)
point_decoder = dict(type="PointDecoder", hidden_dims=(1024, 1024), num_points=8192)
