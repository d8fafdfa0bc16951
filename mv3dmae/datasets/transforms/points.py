"""Transforms of `results["points"]` (N, 3), y up.

They draw from NumPy's global generator, which the data loader seeds for each sample. There is no
shift or uniform scaling: neither changes a render.
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mv3dmae.registry import TRANSFORMS
from mv3dmae.structures.geometry import normalize

Results = dict[str, Any]
PER_POINT_KEYS = ("points", "point_labels")


def keep_points(results: Results, index: np.ndarray) -> Results:
    """Keep the points at `index`, with their labels."""
    return {**results, **{key: results[key][index] for key in PER_POINT_KEYS if key in results}}


@TRANSFORMS.register_module()
class SamplePoints:
    """Keep at most `num_points` points, chosen at random."""

    def __init__(self, *, num_points: int) -> None:
        self.num_points = num_points

    def __call__(self, results: Results) -> Results:
        points = results["points"]
        if len(points) <= self.num_points:
            return results
        return keep_points(results, np.random.choice(len(points), self.num_points, replace=False))


@TRANSFORMS.register_module()
class RandomStretch:
    """Scale each axis by its own factor from `low` to `high`."""

    def __init__(self, *, low: float = 2 / 3, high: float = 3 / 2) -> None:
        self.low, self.high = low, high

    def __call__(self, results: Results) -> Results:
        return {**results, "points": results["points"] * np.random.uniform(self.low, self.high, 3)}


@TRANSFORMS.register_module()
class RandomTurn:
    """Rotate about the up axis by at most `degrees` either way."""

    def __init__(self, *, degrees: float = 180.0) -> None:
        self.degrees = degrees

    def __call__(self, results: Results) -> Results:
        angle = np.random.uniform(-self.degrees, self.degrees)
        turn = Rotation.from_euler("y", angle, degrees=True).as_matrix()
        return {**results, "points": results["points"] @ turn.T}


@TRANSFORMS.register_module()
class NormalizePoints:
    """Centre and scale to unit radius again. Views hold no size, so Chamfer targets need this."""

    def __call__(self, results: Results) -> Results:
        return {**results, "points": normalize(results["points"])}
