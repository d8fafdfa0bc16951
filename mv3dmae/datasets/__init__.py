"""Registered data sets and transforms."""

from .base import ShapeDataset
from .generated import GeneratedShapes
from .modelnet import ModelNet
from .shape_folder import ShapeFolder
from .shapenet55 import ShapeNet55
from .transforms import NormalizePoints, RandomStretch, RandomTurn, SamplePoints

__all__ = [
    "GeneratedShapes",
    "ModelNet",
    "NormalizePoints",
    "RandomStretch",
    "RandomTurn",
    "SamplePoints",
    "ShapeDataset",
    "ShapeFolder",
    "ShapeNet55",
]
