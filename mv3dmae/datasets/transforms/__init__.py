"""Steps of a data pipeline."""

from .alignment import AlignTo
from .canonical import Canonicalize
from .points import (
    DropPoints,
    NormalizePoints,
    RandomMirror,
    RandomScaleShift,
    RandomStretch,
    RandomTurn,
    SamplePoints,
)
from .scenes import RandomCuboid
from .voxels import RandomVoxelShift, RandomVoxelStretch, Voxelize

__all__ = [
    "AlignTo",
    "Canonicalize",
    "DropPoints",
    "NormalizePoints",
    "RandomCuboid",
    "RandomMirror",
    "RandomScaleShift",
    "RandomStretch",
    "RandomTurn",
    "RandomVoxelShift",
    "RandomVoxelStretch",
    "SamplePoints",
    "Voxelize",
]
