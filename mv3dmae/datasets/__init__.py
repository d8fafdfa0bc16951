"""Registered data sets and transforms."""

from .base import ShapeDataset
from .generated import GeneratedShapes
from .modelnet import ModelNet
from .modelnet_few_shot import ModelNetFewShot
from .pcn import PCN
from .scanobjectnn import ScanObjectNN
from .shape_folder import ShapeFolder
from .shapenet55 import ShapeNet55
from .shapenet_part import ShapeNetPart
from .transforms import NormalizePoints, RandomStretch, RandomTurn, SamplePoints

__all__ = [
    "PCN",
    "GeneratedShapes",
    "ModelNet",
    "ModelNetFewShot",
    "NormalizePoints",
    "RandomStretch",
    "RandomTurn",
    "SamplePoints",
    "ScanObjectNN",
    "ShapeDataset",
    "ShapeFolder",
    "ShapeNet55",
    "ShapeNetPart",
]
