"""Nearest neighbours."""

import numba
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from .threads import run_sliced

# The most pairwise distances held at once off the CPU: 256 MB.
MAX_PAIRS = 2**26
# On a CPU, scanning up to this many points beats building and walking a tree.
MAX_SCANNED_POINTS = 1024


def gather_points(values: Tensor, index: Tensor) -> Tensor:
    """Pick rows of `values` (B, N, C) by `index` (B, ...), giving (B, ..., C)."""
    starts = torch.arange(len(values), device=index.device)[:, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (index.flatten(1) + starts).flatten())
    return rows.view(*index.shape, values.shape[2])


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
    if any(x.ndim != 3 or x.shape[::2] != (len(points), 3) for x in (queries, points)):
        raise ValueError(
            f"Expected clouds (B, M, 3) and (B, N, 3), got {tuple(queries.shape)} and "
            f"{tuple(points.shape)}."
        )
    if k < 1 or points.shape[1] == 0:
        raise ValueError(f"Cannot find {k} neighbours among {points.shape[1]} points.")
    queries, points = queries.float(), points.float()
    search = _search_dense
    if points.device.type == "cpu":
        search = _search_scan if points.shape[1] <= MAX_SCANNED_POINTS else _search_tree
    found = min(k, points.shape[1])
    # The search needs finite numbers; the distances below come from the real ones.
    index = search(queries.detach().nan_to_num(), points.detach().nan_to_num(), found)
    index = torch.cat([index, index[..., -1:].expand(-1, -1, k - found)], dim=-1)
    offsets = queries[:, :, None] - gather_points(points, index)
    return offsets.square().sum(-1), index


def _search_scan(queries: Tensor, points: Tensor, k: int) -> Tensor:
    asked, columns = queries.contiguous().numpy(), points.transpose(1, 2).contiguous().numpy()
    index = np.zeros((*queries.shape[:2], k), dtype=np.int64)
    run_sliced(lambda clouds: _scan(asked[clouds], columns[clouds], index[clouds]), len(points))
    return torch.from_numpy(index)


@numba.njit(nogil=True, cache=True)
def _scan(queries: np.ndarray, columns: np.ndarray, index: np.ndarray) -> None:
    count, k = columns.shape[2], index.shape[2]
    squared, best = np.empty(count, np.float32), np.empty(k, np.float32)
    for cloud in range(len(index)):
        x, y, z = columns[cloud, 0], columns[cloud, 1], columns[cloud, 2]
        for row in range(index.shape[1]):
            (at_x, at_y, at_z), found = queries[cloud, row], index[cloud, row]
            for i in range(count):
                dx, dy, dz = x[i] - at_x, y[i] - at_y, z[i] - at_z
                squared[i] = dx * dx + dy * dy + dz * dz
            best[:] = limit = np.float32(np.inf)
            for i in range(count):
                if squared[i] < limit:
                    place = k - 1
                    while place and best[place - 1] > squared[i]:
                        best[place], found[place] = best[place - 1], found[place - 1]
                        place -= 1
                    best[place], found[place] = squared[i], i
                    limit = best[k - 1]


def _search_tree(queries: Tensor, points: Tensor, k: int) -> Tensor:
    index = np.empty((*queries.shape[:2], k), dtype=np.int64)

    def search(clouds: slice) -> None:
        for out, query, cloud in zip(index[clouds], queries[clouds], points[clouds], strict=True):
            tree = KDTree(cloud.numpy(), leafsize=32, balanced_tree=False)
            out[:] = tree.query(query.numpy(), k)[1].reshape(out.shape)

    run_sliced(search, len(points))
    return torch.from_numpy(index)


def _search_dense(queries: Tensor, points: Tensor, k: int) -> Tensor:
    rows = max(1, MAX_PAIRS // (points.shape[0] * points.shape[1]))
    # Differences, not a matrix product: autocast, TF32 and cancellation would all blur that.
    columns = points.transpose(1, 2)[:, :, None].unbind(1)
    found = []
    for chunk in queries.split(rows, dim=1):
        squared = (chunk[..., :1] - columns[0]).square_()
        for axis in range(1, len(columns)):
            offset = chunk[..., axis, None] - columns[axis]
            squared.addcmul_(offset, offset)
        nearest = squared.argmin(-1, True) if k == 1 else squared.topk(k, largest=False).indices
        found.append(nearest)
    return torch.cat(found, dim=1)
