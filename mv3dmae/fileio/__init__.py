"""Reading point clouds and meshes."""

from .points import GLTF_SUFFIXES, POINT_SUFFIXES, SHAPE_SUFFIXES, read_points, read_rows

__all__ = ["GLTF_SUFFIXES", "POINT_SUFFIXES", "SHAPE_SUFFIXES", "read_points", "read_rows"]
