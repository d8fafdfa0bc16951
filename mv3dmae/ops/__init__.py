"""Geometry operators: one function each, whatever the device, with geometry in float32."""

from .chamfer import chamfer_distance
from .depth import DepthGrid, smoothed_depth
from .interpolation import interpolate
from .neighbours import gather_points, knn
from .sampling import furthest_point_sample

__all__ = [
    "DepthGrid",
    "chamfer_distance",
    "furthest_point_sample",
    "gather_points",
    "interpolate",
    "knn",
    "smoothed_depth",
]
