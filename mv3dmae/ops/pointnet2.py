"""The operators of PointNet++ and DGCNN under mmcv's names and signatures."""

from torch import Tensor

from mv3dmae import ops
from mv3dmae.errors import InputError


def furthest_point_sample(points: Tensor, count: int) -> Tensor:
    """Map (B, N, 3) to indices (B, count)."""
    return ops.furthest_point_sample(points, count).int()


def gather_points(features: Tensor, index: Tensor) -> Tensor:
    """Pick columns of (B, C, N) by `index` (B, ...), giving (B, C, ...)."""
    return ops.gather_points(features.transpose(1, 2), index.long()).movedim(-1, 1).contiguous()


def ball_query(inner: float, radius: float, k: int, points: Tensor, centres: Tensor) -> Tensor:
    """Return the first `k` points (B, M, k) of (B, N, 3) within `radius` of centres (B, M, 3)."""
    if inner:
        raise InputError("A ball query with a minimum radius needs a compiled mmcv.")
    return ops.ball_query(centres, points, radius, k).int()


def knn(k: int, points: Tensor, centres: Tensor | None = None, transposed: bool = False) -> Tensor:
    """Return the nearest points (B, k, M); with `transposed`, the clouds are (B, 3, N)."""
    centres = points if centres is None else centres
    if transposed:
        points, centres = points.transpose(1, 2), centres.transpose(1, 2)
    return ops.knn(centres, points, k)[1].transpose(1, 2).int().contiguous()


def three_nn(targets: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distances and indices (B, N, 3) of each target's three nearest sources."""
    squares, index = ops.knn(targets.detach(), sources.detach(), 3)
    return squares.sqrt(), index.int()


def three_interpolate(features: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    """Blend the columns of (B, C, M) at `index` (B, N, 3), giving (B, C, N)."""
    return (gather_points(features, index) * weights[:, None]).sum(-1)


BY_MMCV_NAME = {
    "furthest_point_sample": furthest_point_sample,
    "gather_points": gather_points,
    "grouping_operation": gather_points,
    "ball_query": ball_query,
    "knn": knn,
    "three_nn": three_nn,
    "three_interpolate": three_interpolate,
}
