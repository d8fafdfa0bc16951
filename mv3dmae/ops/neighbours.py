"""Nearest neighbours."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from .threads import run_sliced

# The most pairwise distances held at once off the CPU: 256 MB.
MAX_PAIRS = 2**26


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
    if queries.ndim != 3 or points.ndim != 3 or queries.shape[::2] != points.shape[::2]:
        raise ValueError(
            f"Expected clouds (B, M, 3) and (B, N, 3), got {tuple(queries.shape)} and "
            f"{tuple(points.shape)}."
        )
    if k < 1 or points.shape[1] == 0:
        raise ValueError(f"Cannot find {k} neighbours among {points.shape[1]} points.")
    queries, points = queries.float(), points.float()
    search = _search_tree if points.device.type == "cpu" else _search_dense
    found = min(k, points.shape[1])
    # The search needs finite numbers; the distances below come from the real ones.
    index = search(queries.detach().nan_to_num(), points.detach().nan_to_num(), found)
    index = torch.cat([index, index[..., -1:].expand(-1, -1, k - found)], dim=-1)
    nearest = points.gather(1, index.flatten(1)[..., None].expand(-1, -1, points.shape[-1]))
    offsets = queries[:, :, None] - nearest.unflatten(1, (queries.shape[1], k))
    return offsets.square().sum(-1), index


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
