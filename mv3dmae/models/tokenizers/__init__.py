"""Shapes to tokens."""

from .multi_view import MultiViewTokenizer
from .point import PointTokenizer
from .set_abstraction import SetAbstraction
from .voxel import VoxelTokenizer

__all__ = ["MultiViewTokenizer", "PointTokenizer", "SetAbstraction", "VoxelTokenizer"]
