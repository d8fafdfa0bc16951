"""Reading point clouds and meshes."""

from mv3dmae.fileio.points import POINT_SUFFIXES, read_points

__all__ = ["POINT_SUFFIXES", "read_points"]
