"""Shapes to tokens."""

from .multi_view import MultiViewTokenizer
from .point import PointTokenizer
from .voxel import VoxelTokenizer

__all__ = ["MultiViewTokenizer", "PointTokenizer", "VoxelTokenizer"]
