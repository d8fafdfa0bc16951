"""Steps of a data pipeline."""

from .points import (
    DropPoints,
    NormalizePoints,
    RandomMirror,
    RandomScaleShift,
    RandomStretch,
    RandomTurn,
    SamplePoints,
)
from .voxels import RandomVoxelShift, Voxelize

__all__ = [
    "DropPoints",
    "NormalizePoints",
    "RandomMirror",
    "RandomScaleShift",
    "RandomStretch",
    "RandomTurn",
    "RandomVoxelShift",
    "SamplePoints",
    "Voxelize",
]
