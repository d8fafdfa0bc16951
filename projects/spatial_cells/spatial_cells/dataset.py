"""A data set needs only to list its shapes; splits, seeding and pipelines come with the base."""

from functools import partial
from typing import Literal

import numpy as np

from mv3dmae.datasets import ShapeDataset
from mv3dmae.datasets.splits import Listing, Shape
from mv3dmae.registry import DATASETS

STEPS = (2, 4, 8)


def staircase(steps: int, seed: int | tuple[int, ...]) -> np.ndarray:
    """Sample (1024, 3) y-up points from the treads and risers of a staircase."""
    rng = np.random.default_rng(seed)
    step, within = np.divmod(rng.uniform(0, steps, 1024), 1)
    height, depth = step + (2 * within).clip(max=1), step + (2 * within - 1).clip(min=0)
    return np.c_[rng.uniform(0, steps, 1024), height, depth] * rng.uniform(0.7, 1.3, 3)


@DATASETS.register_module()
class Staircases(ShapeDataset):
    """Twenty training and ten test staircases for each number of steps."""

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        shapes = [
            Shape(
                f"{steps}/{split}_{i}",
                label,
                partial(staircase, steps, (split == "test", steps, i)),
            )
            for label, steps in enumerate(STEPS)
            for i in range(10 if split == "test" else 20)
        ]
        return Listing(shapes, [f"{steps} steps" for steps in STEPS], "y")
