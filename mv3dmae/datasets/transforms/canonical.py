"""Making a cloud the same whatever its pose, its density and the order of its points."""

from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from mv3dmae.errors import check_choice
from mv3dmae.registry import TRANSFORMS, Count
from mv3dmae.structures.geometry import normalize

from .packing import Results, keep_points, rotate

Pose = Literal["any", "upright", "fixed"]
POSES = ("any", "upright", "fixed")
# Cells to a unit of length. Far finer than a pixel, and far coarser than rounding errors.
CELLS = 1024
FILL_NEIGHBOURS = 4
# Squaring up counts points in this many bins across a shape, in each of a few slabs along the axis.
WALL_BINS, WALL_SLABS = 96, 8
COARSE_TURNS, FINE_TURNS = np.radians(np.arange(0, 90, 2)), np.radians(np.arange(-6, 7) / 4)
# A turn must gain this factor, so that chance does not spin a round shape.
LEAST_GAIN = 1.03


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

    Normals and labels follow their points.

    Args:
        pose: What is known. With `upright` the shape may face any way about the up axis, with
            `any` it may lie any way, and with `fixed` it is not turned.
        num_points: A denser cloud is thinned and a sparser one filled in.
        square_up: Then turn its flat parts square to the axes, for views that look along them.
            An aeroplane's tightest footprint, for one, lies askew.
        fill: False leaves a sparser cloud with the points that it has.
    """

    def __init__(
        self,
        *,
        pose: Pose = "upright",
        num_points: Count = 1024,
        square_up: bool = False,
        fill: bool = True,
    ) -> None:
        check_choice("pose", pose, POSES)
        self.pose, self.num_points, self.square_up = pose, num_points, square_up
        self.fill = fill

    def __call__(self, results: Results) -> Results:
        results = results | {"points": normalize(results["points"])}
        if self.pose != "fixed":
            find_frame = _upright_frame if self.pose == "upright" else _principal_frame
            results = rotate(results, find_frame(results["points"]))
        results = keep_points(results, shuffle_by_place(results["points"])[: self.num_points])
        results["points"] = np.rint(results["points"] * CELLS) / CELLS
        if self.square_up and self.pose != "fixed":
            frame = _square_frame(results["points"].astype(np.float64), self.pose)
            results = rotate(results, frame)
        count = self.num_points if self.fill else len(results["points"])
        points, nearest = _fill_in(results["points"], count)
        return keep_points(results, nearest) | {"points": points.astype(np.float32)}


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


def _square_frame(points: np.ndarray, pose: Pose) -> np.ndarray:
    """Return the rotation (3, 3) that lines up the most points, with the extents in order."""
    upright, axes = pose == "upright", np.eye(3)
    for _ in range(1 if upright else 2):
        turns = [_best_turn(points @ axes, axis) for axis in ([1] if upright else range(3))]
        axes = axes @ max(turns, key=lambda turn: turn[0])[1]
    free = [0, 2] if upright else [0, 2, 1]
    axes[:, free] = axes[:, free][:, np.argsort(-np.ptp(points @ axes[:, free], axis=0))]
    return _settle_signs(points, axes, free)


def _best_turn(points: np.ndarray, axis: int) -> tuple[float, np.ndarray]:
    """Return the gain in `_crowding` of the best turn about an axis, and that turn (3, 3)."""
    coarse = _crowding(points, axis, COARSE_TURNS)
    angles = COARSE_TURNS[coarse.argmax()] + FINE_TURNS
    gains = _crowding(points, axis, angles) / coarse[0]
    angle = angles[gains.argmax()] if gains.max() > LEAST_GAIN else 0.0
    plane, turn = np.delete(np.arange(3), axis), np.eye(3)
    turn[np.ix_(plane, plane)] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    return gains.max(), turn


def _crowding(points: np.ndarray, axis: int, angles: np.ndarray) -> np.ndarray:
    """Score turns (A,) by how the points crowd into few bins along the two turned axes."""
    height, flat = points[:, axis], np.delete(points, axis, axis=1)
    slabs = ((height - height.min()) / (np.ptp(height) + 1e-9) * WALL_SLABS).astype(int)
    both = np.r_[angles, angles + np.pi / 2]
    radius = np.linalg.norm(flat, axis=1).max() + 1e-9
    along = np.c_[np.cos(both), np.sin(both)] @ flat.T / radius
    places = (along + 1) / 2 * (WALL_BINS - 1)
    bins = places.astype(int)
    shares = (places - bins).ravel()
    bins = (bins + (slabs + WALL_SLABS * np.arange(len(both))[:, None]) * WALL_BINS).ravel()
    size = len(both) * WALL_SLABS * WALL_BINS
    counts = np.bincount(bins, 1 - shares, size) + np.bincount(bins + 1, shares, size)
    return np.square(counts).reshape(2, len(angles), -1).sum((0, 2))


def _settle_signs(points: np.ndarray, axes: np.ndarray, free: list[int]) -> np.ndarray:
    """Point the `free` axes along the cloud's skew; the least skewed one avoids a mirror image."""
    along = points @ axes[:, free]
    squares = along * along
    skews = (squares * along).mean(0) / (squares.mean(0) ** 1.5 + 1e-12)
    axes[:, free] *= np.where(skews < 0, -1, 1)
    axes[:, free[np.abs(skews).argmin()]] *= np.sign(np.linalg.det(axes))
    return axes


def _fill_in(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Add points between near neighbours, so that a sparse cloud renders without holes.

    Returns:
        The points (count, 3), and the given point (count,) whose normal and label each takes.
    """
    if not 1 < len(points) < count:
        index = np.arange(count) % len(points)
        return points[index], index
    rng = np.random.default_rng(0)
    near = KDTree(points).query(points, min(FILL_NEIGHBOURS + 1, len(points)))[1]
    starts = np.arange(count - len(points)) % len(points)
    ends = near[starts, rng.integers(1, near.shape[1], len(starts))]
    weights = rng.uniform(0.25, 0.75, (len(starts), 1))
    added = points[starts] * weights + points[ends] * (1 - weights)
    nearer = np.where(weights[:, 0] > 0.5, starts, ends)
    return np.concatenate([points, added]), np.r_[np.arange(len(points)), nearer]
