"""Making a cloud the same whatever its pose, its density and the order of its points."""

from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from mv3dmae.errors import check_choice
from mv3dmae.registry import TRANSFORMS
from mv3dmae.structures.geometry import normalize

from .packing import Results

Pose = Literal["any", "upright", "fixed"]
POSES = ("any", "upright", "fixed")
# Cells to a unit of length. Far finer than a pixel, and far coarser than rounding errors.
CELLS = 1024
FILL_NEIGHBOURS = 4


def shuffle_by_place(points: np.ndarray) -> np.ndarray:
    """Return one index for each tiny cell that unit-radius points (N, 3) occupy.

    The order looks random but depends on the cells alone, so the first few are a fair sample that
    neither the points' order nor a change to another point affects.
    """
    cells = (np.rint(points * CELLS) + 2 * CELLS).astype(np.uint64)
    keys = cells[:, 0] << np.uint64(32) | cells[:, 1] << np.uint64(16) | cells[:, 2]
    for _ in range(2):
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return np.unique(keys, return_index=True)[1]


@TRANSFORMS.register_module()
class Canonicalize:
    """Turn a shape to a pose that follows from its form, and give it `num_points` points.

    Args:
        pose: What is known. With `upright` the shape may face any way about the up axis, with
            `any` it may lie any way, and with `fixed` it is not turned.
        num_points: A denser cloud is thinned and a sparser one filled in.
    """

    def __init__(self, *, pose: Pose = "upright", num_points: int = 1024) -> None:
        check_choice("pose", pose, POSES)
        self.pose, self.num_points = pose, num_points

    def __call__(self, results: Results) -> Results:
        points = normalize(results["points"])
        if self.pose != "fixed":
            points = points @ (_upright_frame if self.pose == "upright" else _principal_frame)(
                points
            )
        kept = np.rint(points[shuffle_by_place(points)[: self.num_points]] * CELLS) / CELLS
        return {"points": _fill_in(kept, self.num_points).astype(np.float32)}


def _principal_frame(points: np.ndarray) -> np.ndarray:
    """Return the rotation (3, 3) that puts the longest extent along x and the shortest along y."""
    axes = np.linalg.eigh(points.T.astype(np.float64) @ points)[1][:, [2, 0, 1]]
    return _settle_signs(points, axes, [0, 1, 2])


def _upright_frame(points: np.ndarray) -> np.ndarray:
    """Return the turn about y (3, 3) that gives the tightest footprint, longer along x."""
    floor = points[:, ::2].astype(np.float64)
    # A small triangle keeps the hull of a line or of one point from being degenerate.
    floor = np.concatenate([floor, [[1e-6, 0], [0, 1e-6], [-1e-6, -1e-6]]])
    outline = floor[ConvexHull(floor).vertices]
    outline = outline[:: -(-len(outline) // 1024)]  # Only a finely drawn curve has more corners.
    along = outline - np.roll(outline, 1, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    frames = np.stack([along, along[:, ::-1] * (-1, 1)], axis=2)
    sides = np.ptp(outline @ frames, axis=1)
    best = sides.sum(1).argmin()
    axes = np.eye(3)
    axes[::2, ::2] = frames[best][:, np.argsort(-sides[best])]
    return _settle_signs(points, axes, [0, 2])


def _settle_signs(points: np.ndarray, axes: np.ndarray, free: list[int]) -> np.ndarray:
    """Point the `free` axes along the cloud's skew; the least skewed one avoids a mirror image."""
    along = points @ axes[:, free]
    squares = along * along
    skews = (squares * along).mean(0) / (squares.mean(0) ** 1.5 + 1e-12)
    axes[:, free] *= np.where(skews < 0, -1, 1)
    axes[:, free[np.abs(skews).argmin()]] *= np.sign(np.linalg.det(axes))
    return axes


def _fill_in(points: np.ndarray, count: int) -> np.ndarray:
    """Add points between near neighbours, so that a sparse cloud renders without holes."""
    if not 1 < len(points) < count:
        return np.resize(points, (count, 3))
    rng = np.random.default_rng(0)
    near = KDTree(points).query(points, min(FILL_NEIGHBOURS + 1, len(points)))[1]
    starts = np.arange(count - len(points)) % len(points)
    ends = near[starts, rng.integers(1, near.shape[1], len(starts))]
    shares = rng.uniform(0.25, 0.75, (len(starts), 1))
    return np.concatenate([points, points[starts] * shares + points[ends] * (1 - shares)])
