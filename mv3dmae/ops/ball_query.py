"""Neighbours within a radius."""

import numpy as np
import torch
from torch import Tensor

from .box_tree import build_tree, curve_order, search_balls
from .distances import first_within
from .jit import cached_jit
from .neighbours import check_clouds
from .routes import gpu_kernels, index_operator
from .threads import run_in_shares, run_sliced

# Distances computed at once, so that they vectorise and a full ball still stops early.
SCAN_BLOCK = 256
MAX_SCANNED_POINTS = 2048


@torch.no_grad()
def ball_query(queries: Tensor, points: Tensor, radius: float, k: int) -> Tensor:
    """Find the first `k` points, in their own order, that lie within `radius` of each query.

    A ball with fewer is filled up with its first point, and an empty one with point 0.

    Args:
        queries: (B, M, 3).
        points: (B, N, 3).
        radius: Points at exactly this distance are outside.
        k: Neighbours per query.

    Returns:
        Indices into `points` (B, M, k).
    """
    check_clouds(queries, points, k)
    return _search(queries.detach().float(), points.detach().float(), radius**2, k)


def _fill_up(index: Tensor, count: int) -> Tensor:
    """Replace `count`, which marks an empty slot, with the ball's first point or else point 0."""
    return index.where(index < count, index[..., :1] % count)


def _search_dense(queries: Tensor, points: Tensor, limit: float, k: int) -> Tensor:
    return _fill_up(first_within(queries, points, limit, k), points.shape[1])


def _search_tree(queries: Tensor, points: Tensor, limit: float, k: int) -> Tensor:
    asked, clouds = queries.contiguous().numpy(), points.contiguous().numpy()
    index = np.zeros((*queries.shape[:2], k), dtype=np.int64)

    def search(b: int, run: int, runs: int) -> None:
        tree = build_tree(clouds[b])
        order = np.array_split(curve_order(asked[b], tree.grid), runs)[run]
        search_balls(tree, asked[b], order, limit, index[b])

    run_in_shares(search, len(clouds), index.size)
    return torch.from_numpy(index)


def _search_scan(queries: Tensor, points: Tensor, limit: float, k: int) -> Tensor:
    asked, columns = queries.contiguous().numpy(), points.transpose(1, 2).contiguous().numpy()
    index = np.zeros((*queries.shape[:2], k), dtype=np.int64)
    run_sliced(lambda s: _scan(asked[s], columns[s], np.float32(limit), index[s]), len(points))
    return torch.from_numpy(index)


@cached_jit
def _scan(queries: np.ndarray, columns: np.ndarray, limit: np.float32, index: np.ndarray) -> None:
    k, inside = index.shape[2], np.empty(SCAN_BLOCK, np.uint8)
    for cloud in range(len(index)):
        for row in range(index.shape[1]):
            (at_x, at_y, at_z), found, filled = queries[cloud, row], index[cloud, row], 0
            for start in range(0, columns.shape[2], SCAN_BLOCK):
                end = start + SCAN_BLOCK
                x, y = columns[cloud, 0, start:end], columns[cloud, 1, start:end]
                z = columns[cloud, 2, start:end]
                for i in range(len(x)):
                    dx, dy, dz = x[i] - at_x, y[i] - at_y, z[i] - at_z
                    inside[i] = dx * dx + dy * dy + dz * dz < limit
                inside[len(x) :] = 0
                words = inside.view(np.uint64)  # Most runs of eight points hold no neighbour.
                for word in range(len(words)):
                    if words[word]:
                        for i in range(8 * word, 8 * word + 8):
                            if inside[i] and filled < k:
                                found[filled] = start + i
                                filled += 1
                if filled == k:
                    break
            found[filled:] = found[0]


@index_operator("ball_query", exported=_search_dense)
def _search(queries: Tensor, points: Tensor, limit: float, k: int) -> Tensor:
    if kernels := gpu_kernels(points):
        return _fill_up(kernels.search_ball(queries, points, limit, k), points.shape[1])
    if not points.is_cpu:
        return _search_dense(queries, points, limit, k)
    large = points.shape[1] > MAX_SCANNED_POINTS
    by_tree = large and all(np.isfinite(cloud.numpy()).all() for cloud in (queries, points))
    return (_search_tree if by_tree else _search_scan)(queries, points, limit, k)
