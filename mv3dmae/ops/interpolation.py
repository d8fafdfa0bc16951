"""Carrying features from some points to others."""

from torch import Tensor

from .neighbours import gather_points, knn


def interpolate(queries: Tensor, points: Tensor, features: Tensor, k: int = 3) -> Tensor:
    """Average the features of each query's `k` nearest points, by inverse squared distance.

    Args:
        queries: (B, M, 3).
        points: (B, N, 3).
        features: (B, N, C).
        k: Neighbours to use; all the points, if there are fewer.

    Returns:
        (B, M, C).
    """
    squared, index = knn(queries, points, min(k, points.shape[1]))
    weights = 1 / squared.clamp_min(1e-8)  # The ONNX optimiser would drop so small a summand.
    weights = weights / weights.sum(-1, keepdim=True)
    return (gather_points(features, index) * weights[..., None]).sum(2)
