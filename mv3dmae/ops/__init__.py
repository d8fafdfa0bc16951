"""Geometry operators: one function each, whatever the device, always in float32."""

from .chamfer import chamfer_distance
from .depth import DepthGrid, smoothed_depth
from .neighbours import knn

__all__ = ["DepthGrid", "chamfer_distance", "knn", "smoothed_depth"]
