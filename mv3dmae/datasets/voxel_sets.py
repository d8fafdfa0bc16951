"""Data sets of binvox grids."""

from pathlib import Path
from typing import Literal

from mv3dmae.fileio.folders import subfolders
from mv3dmae.fileio.voxels import VOXEL_SUFFIX, read_voxels
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .shape_folder import ShapeFolder
from .splits import Listing, Shape, cut_split
from .transforms.packing import Results

TEST_SHARE = 0.2


class VoxelDataset(ShapeDataset):
    """Serves `voxels` (S, S, S), y up. An empty grid is valid."""

    def cache(self, files: list[Path]) -> list[Path]:
        return files  # Run lengths decode as fast as a copy would load.

    def read(self, index: int) -> Results:
        source = self.shapes[index].source
        assert isinstance(source, Path)
        return {"voxels": read_voxels(source)}


@DATASETS.register_module()
class VoxelFolder(VoxelDataset, ShapeFolder):
    """Grids as `CLASS/{train,test}/ID.binvox`, z up unless `up_axis` says otherwise."""

    SUFFIXES = frozenset({VOXEL_SUFFIX})
    HELP = """Expected CLASS/{train,test}/ID.binvox. `mv3dmae voxelize` makes them from meshes or
clouds, such as ModelNet's (https://modelnet.cs.princeton.edu)."""


@DATASETS.register_module()
class ShapeNetV2Voxels(VoxelDataset):
    """ShapeNetCore v2's solid grids, y up; a fixed fifth of each class is the test split."""

    HELP = "Expected SYNSET/ID/models/*.solid.binvox (ShapeNetCore.v2, from https://shapenet.org)."

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        if not self.root.is_dir():
            raise self.missing("no such folder")
        classes = sorted(name for name in subfolders(self.root) if name.isdigit())
        shapes = [
            Shape(f"{synset}/{path.parents[1].name}", label, path)
            for label, synset in enumerate(classes)
            for path in (self.root / synset).glob("*/models/[!.]*.solid.binvox")
        ]
        everything = Listing(shapes, classes, "y")
        part = cut_split(everything, "val" if split == "test" else "train", TEST_SHARE)
        return everything._replace(shapes=part)
