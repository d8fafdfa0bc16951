"""Reading point clouds and meshes."""

from .points import POINT_SUFFIXES, SHAPE_SUFFIXES, read_points, read_rows

__all__ = ["POINT_SUFFIXES", "SHAPE_SUFFIXES", "read_points", "read_rows"]
