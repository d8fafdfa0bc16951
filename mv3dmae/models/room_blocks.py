"""Cutting a room into the overlapping columns that a scene segmenter reads."""

from collections.abc import Iterator
from itertools import product

import numpy as np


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
    keys = cells[:, 0] * counts[1] + cells[:, 1]
    order = keys.argsort(kind="stable")
    occupied, starts = np.unique(keys[order], return_index=True)
    places = (divmod(int(key), int(counts[1])) for key in occupied)
    members = dict(zip(places, np.split(order, starts[1:]), strict=True))

    steps = list(product(range(overlap), repeat=2))
    last_x, last_y = np.maximum(counts - overlap, 0).tolist()
    corners = {
        (min(max(x - i, 0), last_x), min(max(y - j, 0), last_y))
        for x, y in members
        for i, j in steps
    }
    rng = np.random.default_rng(0)
    for x, y in sorted(corners):
        inside = np.concatenate([members.get((x + i, y + j), order[:0]) for i, j in steps])
        shape = (-(-len(inside) // num_points), num_points)
        for index in np.resize(rng.permutation(inside), shape):
            yield (np.array([x, y]) + overlap / 2) * stride, index
