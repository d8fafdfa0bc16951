"""Distances between points in torch's own operations, for any device and for exported graphs."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .routes import is_exporting

# The most pairwise distances that are held at once: 256 MB.
MAX_PAIRS = 2**26


def gather_points(values: Tensor, index: Tensor) -> Tensor:
    """Pick rows of `values` (B, N, C) by `index` (B, ...), giving (B, ..., C)."""
    starts = torch.arange(values.shape[0], device=index.device)[:, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (index.flatten(1) + starts).flatten())
    return rows.view(*index.shape, values.shape[2])


def squared_distances(queries: Tensor, points: Tensor) -> Iterator[Tensor]:
    """Yield the matrix (B, M, N) in runs of rows that hold at most `MAX_PAIRS` values."""
    # An exported graph's batch size is free, and so may be its number of points.
    clouds = 1 if is_exporting() else len(points)
    free = is_exporting() and isinstance(points.shape[1], torch.SymInt)
    rows = queries.shape[1] if free else max(1, MAX_PAIRS // (clouds * points.shape[1]))
    # Differences, not a matrix product: autocast, TF32 and cancellation would all blur that.
    columns = points.transpose(1, 2)[:, :, None].unbind(1)
    for chunk in queries.split(rows, dim=1):
        squared = (chunk[..., :1] - columns[0]).square_()
        for axis in range(1, len(columns)):
            offset = chunk[..., axis, None] - columns[axis]
            squared.addcmul_(offset, offset)
        yield squared


def first_within(queries: Tensor, points: Tensor, limit: float, k: int) -> Tensor:
    """Return the first `k` (B, M, k) within a squared distance, and N where there are no more."""
    count, found = points.shape[1], []
    order = torch.arange(count, dtype=torch.int32, device=points.device)
    for squared in squared_distances(queries, points):
        found.append(order.where(squared < limit, count).topk(min(k, count), largest=False).values)
    return torch.nn.functional.pad(
        torch.cat(found, dim=1).long(), (0, max(k - count, 0)), value=count
    )
