"""Geometry operators: one function each, whatever the device, with geometry in float32."""

from .ball_query import ball_query
from .boxes import box_corners, box_iou_3d, points_in_boxes, suppress_overlaps
from .chamfer import chamfer_distance
from .depth import DepthGrid, smoothed_depth
from .distances import gather_points
from .interpolation import interpolate
from .neighbours import knn
from .reductions import max_over
from .sampling import furthest_point_sample

__all__ = [
    "DepthGrid",
    "ball_query",
    "box_corners",
    "box_iou_3d",
    "chamfer_distance",
    "furthest_point_sample",
    "gather_points",
    "interpolate",
    "knn",
    "max_over",
    "points_in_boxes",
    "smoothed_depth",
    "suppress_overlaps",
]
