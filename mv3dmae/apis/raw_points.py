"""Posing a cloud in operations that an ONNX graph can hold.

It follows `Canonicalize`, but searches angles where that takes a hull, and thins by even steps
where that hashes. So it finds the same pose, on other points.
"""

import math

import torch
from torch import Tensor, nn

from mv3dmae.datasets.transforms import canonical
from mv3dmae.datasets.transforms.canonical import Canonicalize
from mv3dmae.ops import knn
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis

FOOTPRINT_ANGLES = 360
# Squaring a matrix this often leaves only its strongest direction.
SQUARINGS = 12


class RawPoints(nn.Module):
    """Map one cloud (N, 3), in any unit and with the axis `up`, to a model's (count, 3)."""

    to_y_up: Tensor

    def __init__(self, up: UpAxis, count: int, step: Canonicalize | None) -> None:
        super().__init__()
        self.count, self.fills = count, step is not None and step.fill
        self.pose, self.square_up = (step.pose, step.square_up) if step else ("fixed", False)
        self.register_buffer("to_y_up", torch.tensor(TO_Y_UP[up]))

    def forward(self, raw: Tensor) -> Tensor:
        raw = _measured(raw)
        points = (raw - raw[:1]) @ self.to_y_up
        points = points - points.mean(0)
        points = points / points.norm(dim=1).max().clamp_min(1e-30)
        if self.pose != "fixed":
            find_frame = _upright_frame if self.pose == "upright" else _principal_frame
            points = points @ find_frame(points)
        chosen = torch.arange(self.count) * raw.shape[0] // self.count
        points = points[chosen]
        if self.square_up and self.pose != "fixed":
            points = points @ _square_frame(points, self.pose == "upright")
        return _fill_in(points, chosen) if self.fills else points


def _measured(raw: Tensor) -> Tensor:
    """Replace missing returns, which are zero or not finite, with repeats of the other rows."""
    sizes, count = raw.abs().sum(1), raw.shape[0]
    usable, rows = (sizes > 0) & (sizes < torch.inf), torch.arange(count)
    usable_first = torch.where(usable, rows, rows + count).argsort()
    return raw[usable_first[rows * usable.long().sum() // count]]


def _upright_frame(points: Tensor) -> Tensor:
    turns = _turns(torch.arange(FOOTPRINT_ANGLES) * (math.pi / 2 / FOOTPRINT_ANGLES), 1)
    # At most this many points, so that the memory does not grow with the cloud.
    sample = points[torch.arange(8192) * points.shape[0] // 8192]
    sides = _extents(sample @ turns)[:, ::2].sum(1)
    return _in_order(points, turns.index_select(0, sides.argmin()[None])[0], [0, 2])


def _principal_frame(points: Tensor) -> Tensor:
    spread = points.T @ points
    spread = spread / spread.diagonal().sum()
    longest, shortest = _strongest(spread), _strongest(torch.eye(3) - spread)
    shortest = nn.functional.normalize(shortest - (shortest * longest).sum() * longest, dim=0)
    axes = torch.stack([longest, shortest, torch.linalg.cross(longest, shortest)], dim=1)
    return _settle_signs(points, axes, [0, 1, 2])


def _strongest(matrix: Tensor) -> Tensor:
    for _ in range(SQUARINGS):
        matrix = matrix @ matrix
        matrix = matrix / matrix.abs().max()
    column = matrix.index_select(0, matrix.norm(dim=1).argmax()[None])[0]
    return nn.functional.normalize(column, dim=0)


def _square_frame(points: Tensor, upright: bool) -> Tensor:
    axes = torch.eye(3)
    for _ in range(1 if upright else 2):
        found = [_best_turn(points @ axes, axis) for axis in ([1] if upright else range(3))]
        gains, turns = map(torch.stack, zip(*found, strict=True))
        axes = axes @ turns.index_select(0, gains.argmax()[None])[0]
    return _in_order(points, axes, [0, 2] if upright else [0, 2, 1])


def _best_turn(points: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    coarse_angles = torch.tensor(canonical.COARSE_TURNS, dtype=torch.float32)
    coarse = _crowding(points, axis, coarse_angles)
    fine = torch.tensor(canonical.FINE_TURNS, dtype=torch.float32)
    angles = coarse_angles.index_select(0, coarse.argmax()[None]) + fine
    gains = _crowding(points, axis, angles) / coarse[0]
    angle = angles.index_select(0, gains.argmax()[None]) * (gains.max() > canonical.LEAST_GAIN)
    return gains.max(), _turns(angle, axis)[0]


def _crowding(points: Tensor, axis: int, angles: Tensor) -> Tensor:
    plane = [other for other in range(3) if other != axis]
    height = points[:, axis]
    slabs = (height - height.min()) / (height.max() - height.min() + 1e-6) * canonical.WALL_SLABS
    in_slab = (slabs.floor()[:, None] == torch.arange(canonical.WALL_SLABS)).float()
    along = (points @ _turns(angles, axis))[..., plane] / (
        points[:, plane].norm(dim=1).max() + 1e-9
    )
    places = (along.mT + 1) / 2 * (canonical.WALL_BINS - 1)
    shares = (1 - (places[..., None] - torch.arange(canonical.WALL_BINS)).abs()).relu()
    return (in_slab.T @ shares).square().sum((1, 2, 3))


def _turns(angles: Tensor, axis: int) -> Tensor:
    """Return the rotations (A, 3, 3) by angles (A,) about an axis."""
    first, second = (torch.eye(3)[other] for other in range(3) if other != axis)
    fixed = torch.eye(3)[axis].diag()
    across = second[:, None] * first - first[:, None] * second
    cosines, sines = angles.cos()[:, None, None], angles.sin()[:, None, None]
    return fixed + cosines * (torch.eye(3) - fixed) + sines * across


def _extents(points: Tensor) -> Tensor:
    return points.amax(-2) - points.amin(-2)


def _in_order(points: Tensor, axes: Tensor, free: list[int]) -> Tensor:
    """Put the `free` axes in order of their extents, the longest first, and settle their signs."""
    ranked = axes[:, free][:, _extents(points @ axes[:, free]).topk(len(free)).indices]
    columns = [ranked[:, free.index(i)] if i in free else axes[:, i] for i in range(3)]
    return _settle_signs(points, torch.stack(columns, dim=1), free)


def _settle_signs(points: Tensor, axes: Tensor, free: list[int]) -> Tensor:
    along = points @ axes
    skews = along.pow(3).mean(0) / (along.square().mean(0) ** 1.5 + 1e-12)
    is_free = torch.tensor([i in free for i in range(3)])
    axes = axes * torch.where(is_free & (skews < 0), -1.0, 1.0)
    least = torch.arange(3) == torch.where(is_free, skews.abs(), torch.inf).argmin()
    handedness = (torch.linalg.cross(axes[0], axes[1]) * axes[2]).sum().sign()
    return axes * torch.where(least, handedness, 1.0)


def _fill_in(points: Tensor, chosen: Tensor) -> Tensor:
    """Move the repeats in a sparse cloud halfway to one of their neighbours."""
    repeats = torch.cat([torch.zeros(1, dtype=torch.bool), chosen[1:] == chosen[:-1]])
    distinct = points + 1e3 * repeats[:, None]
    near = knn(points[None], distinct[None], canonical.FILL_NEIGHBOURS + 1)[1][0]
    ranks = 1 + torch.arange(len(points))[:, None] % canonical.FILL_NEIGHBOURS
    return torch.where(repeats[:, None], (points + points[near.gather(1, ranks)[:, 0]]) / 2, points)
