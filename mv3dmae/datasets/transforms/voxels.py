"""Transforms that make or move voxels."""

import numpy as np

from mv3dmae.fileio.voxels import voxelize
from mv3dmae.registry import TRANSFORMS

from .packing import Results


@TRANSFORMS.register_module()
class Voxelize:
    """Replace the points with the occupancy of their bounding cube, `size` cells a side."""

    def __init__(self, *, size: int = 30, solid: bool = False) -> None:
        self.size, self.solid = size, solid

    def __call__(self, results: Results) -> Results:
        return {"voxels": voxelize(results["points"], self.size, solid=self.solid)}


@TRANSFORMS.register_module()
class RandomVoxelShift:
    """Move the grid's content by up to `cells` along each axis; what leaves the grid is lost."""

    def __init__(self, *, cells: int = 1) -> None:
        self.cells = cells

    def __call__(self, results: Results) -> Results:
        grid = results["voxels"]
        starts = np.random.randint(2 * self.cells + 1, size=3)
        window = tuple(slice(start, start + len(grid)) for start in starts)
        return {"voxels": np.pad(grid, self.cells)[window]}
