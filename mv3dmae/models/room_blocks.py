"""Cutting a scan into the overlapping columns or the tiles that a scene model reads."""

from collections.abc import Iterator
from itertools import product

import numpy as np

# In metres: how far beyond its own floor a tile is seen.
MARGIN = 0.8
# A layer of such cubes is a floor or a ceiling if it covers this share of the plan.
SLAB_CELL, SLAB_SHARE = 0.15, 0.4
LEAST_STOREY, THICKEST_SLAB = 1.9, 1.2
NONE = np.empty(0, np.int64)


def cover_room(
    floor: np.ndarray, block_size: float, overlap: int, num_points: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the centre (2,) and the point indices (num_points,) of each block.

    Every point is in at least one. A column with more points gives several blocks, so that each
    is as dense as in training, and one with fewer repeats them.

    Args:
        floor: The points' x and y (N, 2), from 0 up.
        block_size: Side of a column.
        overlap: Columns start every `block_size / overlap`.
        num_points: Points in a block.
    """
    stride = block_size / overlap
    cells = (floor / stride).astype(np.int64)
    counts = cells.max(0) + 1
    members = _members(cells)

    steps = list(product(range(overlap), repeat=2))
    last_x, last_y = np.maximum(counts - overlap, 0).tolist()
    corners = {
        (min(max(x - i, 0), last_x), min(max(y - j, 0), last_y))
        for x, y in members
        for i, j in steps
    }
    rng = np.random.default_rng(0)
    for x, y in sorted(corners):
        inside = np.concatenate([members.get((x + i, y + j), NONE) for i, j in steps])
        shape = (-(-len(inside) // num_points), num_points)
        for index in np.resize(rng.permutation(inside), shape):
            yield (np.array([x, y]) + overlap / 2) * stride, index


def cover_floor(floor: np.ndarray, side: float) -> Iterator[tuple[np.ndarray, int]]:
    """Yield each tile's point indices, and how many of them, at the start, are its own.

    Every point is exactly one tile's own.

    Args:
        floor: The points' x and y (N, 2).
        side: No tile is longer or wider than this, without its margin.
    """
    floor = floor - floor.min(0)
    extent = floor.max(0).astype(np.float64) + 1e-3
    counts = np.ceil(extent / side).astype(np.int64)
    sides = extent / counts
    members = _members(np.minimum((floor / sides).astype(np.int64), counts - 1))
    steps = [step for step in product((-1, 0, 1), repeat=2) if any(step)]
    for (x, y), own in members.items():
        around = np.concatenate([members.get((x + i, y + j), NONE) for i, j in steps])
        offsets = np.abs(floor[around] - (np.array([x, y]) + 0.5) * sides)
        yield np.r_[own, around[(offsets < sides / 2 + MARGIN).all(1)]], len(own)


def cover_scan(points: np.ndarray, side: float) -> Iterator[tuple[np.ndarray, int]]:
    """Yield as `cover_floor` does for z-up points (N, 3), with a tile for each storey."""
    for members, count in cover_floor(points[:, :2], side):
        storeys = np.digitize(points[members, 2], storey_heights(points[members]))
        for storey in np.unique(storeys[:count]):
            yield members[storeys == storey], int((storeys[:count] == storey).sum())


def storey_heights(points: np.ndarray) -> list[float]:
    """Return the heights at which one storey of z-up points (N, 3) ends and the next begins."""
    low, high = np.quantile(points[:, 2], (0.002, 0.998))
    if high - low < 2 * LEAST_STOREY:
        return []
    cubes = np.unique(np.floor(points / SLAB_CELL).astype(np.int64), axis=0)
    layers, areas = np.unique(cubes[:, 2], return_counts=True)
    slabs = (layers[areas >= SLAB_SHARE * len(np.unique(cubes[:, :2], axis=0))] + 0.5) * SLAB_CELL
    cuts = []
    # A ceiling and the floor above it are one group, and are cut apart.
    for group in np.split(slabs, np.flatnonzero(np.diff(slabs) > THICKEST_SLAB) + 1):
        if len(group) and low + LEAST_STOREY < group[0] and group[-1] < high - LEAST_STOREY:
            is_one_surface = group[-1] - group[0] < 1.5 * SLAB_CELL
            cuts.append(group[0] - SLAB_CELL / 2 if is_one_surface else (group[0] + group[-1]) / 2)
    return cuts


def _members(cells: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """List the points in each occupied cell, given each point's cell (N, 2)."""
    width = int(cells[:, 1].max()) + 1
    keys = cells[:, 0] * width + cells[:, 1]
    order = keys.argsort(kind="stable")
    occupied, starts = np.unique(keys[order], return_index=True)
    places = (divmod(int(key), width) for key in occupied)
    return dict(zip(places, np.split(order, starts[1:]), strict=True))
