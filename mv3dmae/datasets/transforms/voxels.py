"""Transforms that make or move voxels."""

import numpy as np

from mv3dmae.fileio.voxels import voxelize
from mv3dmae.registry import TRANSFORMS, Count

from .packing import Augmentation, Results


@TRANSFORMS.register_module()
class Voxelize:
    """Replace the points with the occupancy of their bounding cube, `size` cells a side."""

    def __init__(self, *, size: Count = 30, solid: bool = False) -> None:
        self.size, self.solid = size, solid

    def __call__(self, results: Results) -> Results:
        return {"voxels": voxelize(results["points"], self.size, solid=self.solid)}


@TRANSFORMS.register_module()
class RandomVoxelShift(Augmentation):
    """Move the grid's content by up to `cells` along each axis; what leaves the grid is lost."""

    def __init__(self, *, cells: int = 1) -> None:
        self.cells = cells

    def __call__(self, results: Results) -> Results:
        grid = results["voxels"]
        starts = np.random.randint(2 * self.cells + 1, size=3)
        window = tuple(slice(start, start + len(grid)) for start in starts)
        return {"voxels": np.pad(grid, self.cells)[window]}


@TRANSFORMS.register_module()
class RandomVoxelStretch(Augmentation):
    """Scale the grid's content along each axis by its own factor from `low` to `high`."""

    def __init__(self, *, low: float = 0.8, high: float = 1.2) -> None:
        self.low, self.high = low, high

    def __call__(self, results: Results) -> Results:
        grid = results["voxels"].astype(np.float32)
        places = np.arange(len(grid)) - (len(grid) - 1) / 2
        for factor in np.random.uniform(self.low, self.high, 3):
            # Every old slice lands on a new one and the reverse, so thin walls stay whole.
            lands = np.abs(factor * places[:, None] - places) <= max(factor, 1) / 2
            grid = np.tensordot(grid, lands.astype(np.float32), (0, 0))
        return {"voxels": grid > 0}
