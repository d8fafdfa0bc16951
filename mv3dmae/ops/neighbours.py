"""Nearest neighbours."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from .buckets import find_nearest
from .distances import gather_points, squared_distances
from .jit import cached_jit
from .routes import gpu_kernels, index_operator
from .threads import run_sliced

# The Triton kernel keeps its candidates in registers.
MAX_KERNEL_NEIGHBOURS = 128
# On a CPU, scanning up to this many points beats building and walking a tree.
MAX_SCANNED_POINTS = 4096
MAX_BUCKETED_POINTS = 2**16
# The scan's direction is oblique, because walls and floors lie across the axes.
SWEEP = np.array([6, 6.5, 7]) / np.linalg.norm([6, 6.5, 7])
SWEEP_RUN = 32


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
    # The search needs finite numbers; the distances below come from the real ones.
    index = _search(queries.detach().nan_to_num(), points.detach().nan_to_num(), found)
    index = torch.cat([index, index[..., -1:].expand(-1, -1, k - found)], dim=-1)
    offsets = queries[:, :, None] - gather_points(points, index)
    return offsets.square().sum(-1), index


def _search_scan(queries: Tensor, points: Tensor, k: int) -> Tensor:
    asked, clouds = queries.contiguous().numpy(), points.contiguous().numpy()
    index = np.zeros((*queries.shape[:2], k), dtype=np.int64)

    def search(part: slice) -> None:
        for wanted, cloud, found in zip(asked[part], clouds[part], index[part], strict=True):
            places, along = (np.einsum("ij,j->i", rows, SWEEP) for rows in (wanted, cloud))
            order = along.argsort()
            _sweep(wanted, places, np.ascontiguousarray(cloud[order].T), along[order], found)
            found[:] = order[found]

    run_sliced(search, len(points))
    return torch.from_numpy(index)


@cached_jit
def _sweep(
    queries: np.ndarray,
    places: np.ndarray,
    columns: np.ndarray,
    along: np.ndarray,
    index: np.ndarray,
) -> None:
    """Scan outwards from each query's place among sorted points, until none can be nearer."""
    count, k = len(along), index.shape[1]
    squared, best = np.empty(SWEEP_RUN, np.float32), np.empty(k, np.float32)
    for row in range(len(index)):
        x, y, z, place = queries[row, 0], queries[row, 1], queries[row, 2], places[row]
        best[:] = limit = np.float32(np.inf)
        left = right = np.searchsorted(along, place)
        while left > 0 or right < count:
            behind = place - along[left - 1] if left > 0 else np.inf
            ahead = along[right] - place if right < count else np.inf
            if min(behind, ahead) ** 2 > limit * 1.0001:  # With room for float32's rounding.
                break
            if behind < ahead:
                start, end = max(left - SWEEP_RUN, 0), left
            else:
                start, end = right, min(right + SWEEP_RUN, count)
            left, right = min(left, start), max(right, end)
            for i in range(end - start):
                at = np.uint64(start + i)  # Unsigned indices let the loop vectorise.
                dx, dy, dz = columns[0, at] - x, columns[1, at] - y, columns[2, at] - z
                squared[i] = dx * dx + dy * dy + dz * dz
            for i in range(end - start):
                if squared[i] < limit:
                    rank = k - 1
                    while rank and best[rank - 1] > squared[i]:
                        best[rank], index[row, rank] = best[rank - 1], index[row, rank - 1]
                        rank -= 1
                    best[rank], index[row, rank] = squared[i], start + i
                    limit = best[k - 1]


def _search_buckets(queries: Tensor, points: Tensor) -> Tensor:
    asked, clouds = queries.contiguous().numpy(), points.contiguous().numpy()
    index = np.zeros(queries.shape[:2], dtype=np.int64)

    def search(part: slice) -> None:
        for arguments in zip(asked[part], clouds[part], index[part], strict=True):
            find_nearest(*arguments)

    run_sliced(search, len(points))
    return torch.from_numpy(index)[..., None]


def _search_tree(queries: Tensor, points: Tensor, k: int) -> Tensor:
    index = np.empty((*queries.shape[:2], k), dtype=np.int64)

    def search(clouds: slice) -> None:
        for out, query, cloud in zip(index[clouds], queries[clouds], points[clouds], strict=True):
            tree = KDTree(cloud.numpy(), leafsize=32, balanced_tree=False)
            out[:] = tree.query(query.numpy(), k)[1].reshape(out.shape)

    run_sliced(search, len(points))
    return torch.from_numpy(index)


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
    if k == 1 and points.shape[1] <= MAX_BUCKETED_POINTS and queries.shape[1]:
        return _search_buckets(queries, points)
    search = _search_scan if points.shape[1] <= MAX_SCANNED_POINTS else _search_tree
    return search(queries, points, k)
