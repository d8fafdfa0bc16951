"""Nearest neighbours."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from .box_tree import build_tree, curve_order, search_tree
from .buckets import find_nearest
from .distances import gather_points, squared_distances
from .routes import gpu_kernels, index_operator, runs_kernels
from .threads import run_in_shares

# The Triton kernel keeps its candidates in registers, and the CPU's compares them all in pairs.
MAX_KERNEL_NEIGHBOURS = 128
# On a CPU, one neighbour among up to this many points is found sooner without a tree.
MAX_BUCKETED_POINTS = 2**14


def check_clouds(queries: Tensor, points: Tensor, k: int) -> None:
    """Raise unless `k` neighbours of `queries` can be sought among `points`."""
    if any(x.ndim != 3 or x.shape[::2] != (points.shape[0], 3) for x in (queries, points)):
        raise ValueError(
            f"Expected clouds (B, M, 3) and (B, N, 3), got {tuple(queries.shape)} and "
            f"{tuple(points.shape)}."
        )
    if k < 1 or points.shape[1] == 0:
        raise ValueError(f"Cannot find {k} neighbours among {points.shape[1]} points.")


def knn(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Find the `k` points nearest to each query, nearest first.

    With fewer than `k` points the farthest is repeated. Distances carry gradients, and are not
    finite where a query is not.

    Args:
        queries: (B, M, 3).
        points: (B, N, 3).
        k: Neighbours per query.

    Returns:
        Squared distances (B, M, k) and indices into `points` (B, M, k).
    """
    check_clouds(queries, points, k)
    queries, points = queries.float(), points.float()
    found = min(k, points.shape[1])
    if found == k and runs_kernels(points) and _are_plain(queries, points):
        return _search_on_cpu(queries, points, k)
    # The search needs finite numbers; the distances below come from the real ones.
    index = _search(queries.detach().nan_to_num(), points.detach().nan_to_num(), found)
    index = torch.cat([index, index[..., -1:].expand(-1, -1, k - found)], dim=-1)
    offsets = queries[:, :, None] - gather_points(points, index)
    return offsets.square().sum(-1), index


def _are_plain(*clouds: Tensor) -> bool:
    """Say whether the kernel's own distances will do: they carry no gradient and no NaN."""
    return not any(c.requires_grad or not np.isfinite(c.numpy()).all() for c in clouds)


def _search_on_cpu(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return squared distances and indices (B, M, k) for finite clouds."""
    asked, clouds = queries.contiguous().numpy(), points.contiguous().numpy()
    squared = np.empty((*queries.shape[:2], k), np.float32)
    index = np.empty(squared.shape, np.int64)

    def search(b: int, run: int, runs: int) -> None:
        rows = slice(run * asked.shape[1] // runs, (run + 1) * asked.shape[1] // runs)
        if k == 1 and clouds.shape[1] <= MAX_BUCKETED_POINTS:
            find_nearest(asked[b, rows], clouds[b], squared[b, rows, 0], index[b, rows, 0])
        elif k > MAX_KERNEL_NEIGHBOURS:
            distances, index[b, rows] = KDTree(clouds[b]).query(asked[b, rows], k)
            squared[b, rows] = distances**2
        else:
            tree = build_tree(clouds[b])
            order = np.array_split(curve_order(asked[b], tree.grid), runs)[run]
            search_tree(tree, asked[b], order, squared[b], index[b])

    run_in_shares(search, len(clouds), index.size)
    return torch.from_numpy(squared), torch.from_numpy(index)


def _search_dense(queries: Tensor, points: Tensor, k: int) -> Tensor:
    found = [
        squared.argmin(-1, True) if k == 1 else squared.topk(k, largest=False).indices
        for squared in squared_distances(queries, points)
    ]
    return torch.cat(found, dim=1)


@index_operator("knn", exported=_search_dense)
def _search(queries: Tensor, points: Tensor, k: int) -> Tensor:
    if k <= MAX_KERNEL_NEIGHBOURS and (kernels := gpu_kernels(points)):
        return kernels.search_nearest(queries, points, k)
    if not points.is_cpu:
        return _search_dense(queries, points, k)
    return _search_on_cpu(queries, points, k)[1]
