"""Transforms of points, y up.

They draw from NumPy's global generator, which the data loader seeds for each sample.
"""

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from mv3dmae.errors import check_choice
from mv3dmae.ops import furthest_point_sample
from mv3dmae.registry import TRANSFORMS, Count
from mv3dmae.structures.geometry import normalize

from .packing import Augmentation, Results, keep_points


def apply_matrix(results: Results, matrix: np.ndarray) -> Results:
    """Multiply the points by `matrix` (3, 3), and keep any normals normal to the surface."""
    results = {**results, "points": results["points"] @ matrix}
    if "normals" in results:
        normals = results["normals"] @ np.linalg.inv(matrix).T
        results["normals"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    return results


@TRANSFORMS.register_module()
class SamplePoints:
    """Keep `num_points` points.

    Args:
        num_points: A smaller cloud is left as it is.
        repeat: Fill a smaller cloud up with its own points.
        farthest: Spread the points evenly, by farthest-point sampling, instead of drawing them at
            random. Of a cloud that is stored in that order, these are the first.
    """

    def __init__(self, *, num_points: Count, repeat: bool = False, farthest: bool = False) -> None:
        self.num_points, self.repeat, self.farthest = num_points, repeat, farthest

    def __call__(self, results: Results) -> Results:
        count = len(results["points"])
        if count > self.num_points and self.farthest:
            cloud = torch.tensor(results["points"])[None]
            return keep_points(results, furthest_point_sample(cloud, self.num_points)[0].numpy())
        if count > self.num_points:
            return keep_points(results, np.random.choice(count, self.num_points, replace=False))
        return keep_points(results, np.arange(self.num_points) % count) if self.repeat else results


@TRANSFORMS.register_module()
class DropPoints(Augmentation):
    """Replace a random share of the points, up to `max_share`, with copies of the first."""

    def __init__(self, *, max_share: float = 0.875) -> None:
        self.max_share = max_share

    def __call__(self, results: Results) -> Results:
        index = np.arange(len(results["points"]))
        index[np.random.random(len(index)) < np.random.uniform(0, self.max_share)] = 0
        return keep_points(results, index)


@TRANSFORMS.register_module()
class RandomStretch(Augmentation):
    """Scale each axis by its own factor from `low` to `high`."""

    def __init__(self, *, low: float = 2 / 3, high: float = 3 / 2) -> None:
        self.low, self.high = low, high

    def __call__(self, results: Results) -> Results:
        return apply_matrix(results, np.diag(np.random.uniform(self.low, self.high, 3)))


@TRANSFORMS.register_module()
class RandomScaleShift(Augmentation):
    """Scale by one factor and move by up to `shift` along each axis. No render shows either."""

    def __init__(self, *, low: float = 0.8, high: float = 1.25, shift: float = 0.1) -> None:
        self.low, self.high, self.shift = low, high, shift

    def __call__(self, results: Results) -> Results:
        scaled = results["points"] * np.random.uniform(self.low, self.high)
        return {**results, "points": scaled + np.random.uniform(-self.shift, self.shift, 3)}


@TRANSFORMS.register_module()
class RandomTurn(Augmentation):
    """Rotate about the up axis by at most `degrees` either way."""

    def __init__(self, *, degrees: float = 180.0) -> None:
        self.degrees = degrees

    def __call__(self, results: Results) -> Results:
        angle = np.random.uniform(-self.degrees, self.degrees)
        return apply_matrix(results, Rotation.from_euler("y", angle, degrees=True).as_matrix().T)


@TRANSFORMS.register_module()
class RandomMirror(Augmentation):
    """Half the time, mirror points or voxels along `axis`."""

    def __init__(self, *, axis: str = "x") -> None:
        check_choice("axis", axis, "xyz")
        self.axis = "xyz".index(axis)

    def __call__(self, results: Results) -> Results:
        if np.random.random() < 0.5:
            return results
        if "voxels" in results:
            return {"voxels": np.flip(results["voxels"], self.axis)}
        return apply_matrix(results, np.diag(np.where(np.arange(3) == self.axis, -1.0, 1.0)))


@TRANSFORMS.register_module()
class NormalizePoints:
    """Centre and scale to unit radius again. Views hold no size, so Chamfer targets need this."""

    def __call__(self, results: Results) -> Results:
        return {**results, "points": normalize(results["points"])}
