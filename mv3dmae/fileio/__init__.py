"""Reading point clouds and meshes."""

from .points import POINT_SUFFIXES, SHAPE_SUFFIXES, Shape, read_points, read_rows, read_shape

__all__ = ["POINT_SUFFIXES", "SHAPE_SUFFIXES", "Shape", "read_points", "read_rows", "read_shape"]
