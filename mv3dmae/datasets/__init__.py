"""Registered data sets and transforms."""

from .base import ShapeDataset
from .generated import GeneratedShapes
from .modelnet import ModelNet
from .modelnet_few_shot import ModelNetFewShot
from .part_folder import PartFolder
from .pcn import PCN
from .photo_folder import PhotoFolder
from .pipeline import InputPipeline
from .scanobjectnn import ScanObjectNN
from .scene_folder import SceneFolder
from .scenes import S3DIS, SUNRGBD
from .shape_folder import ShapeFolder
from .shapenet55 import ShapeNet55
from .shapenet_part import ShapeNetPart
from .transforms import (
    AlignTo,
    Canonicalize,
    DropPoints,
    NormalizePoints,
    RandomCuboid,
    RandomMirror,
    RandomScaleShift,
    RandomStretch,
    RandomTurn,
    RandomVoxelShift,
    RandomVoxelStretch,
    SamplePoints,
    Voxelize,
)
from .voxel_sets import ShapeNetV2Voxels, VoxelFolder

__all__ = [
    "PCN",
    "S3DIS",
    "SUNRGBD",
    "AlignTo",
    "Canonicalize",
    "DropPoints",
    "GeneratedShapes",
    "InputPipeline",
    "ModelNet",
    "ModelNetFewShot",
    "NormalizePoints",
    "PartFolder",
    "PhotoFolder",
    "RandomCuboid",
    "RandomMirror",
    "RandomScaleShift",
    "RandomStretch",
    "RandomTurn",
    "RandomVoxelShift",
    "RandomVoxelStretch",
    "SamplePoints",
    "ScanObjectNN",
    "SceneFolder",
    "ShapeDataset",
    "ShapeFolder",
    "ShapeNet55",
    "ShapeNetPart",
    "ShapeNetV2Voxels",
    "VoxelFolder",
    "Voxelize",
]
