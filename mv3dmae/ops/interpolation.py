"""Carrying features from some points to others."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .distances import gather_points
from .neighbours import knn
from .routes import runs_kernels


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
    if runs_kernels(features):  # One pass, with no (B, M, k, C) tensor.
        rows = (index + torch.arange(len(index))[:, None, None] * points.shape[1]).flatten(0, 1)
        table = features.flatten(0, 1).float()
        sums = F.embedding_bag(rows, table, mode="sum", per_sample_weights=weights.flatten(0, 1))
        return sums.unflatten(0, index.shape[:2])
    return (gather_points(features, index) * weights[..., None]).sum(2)
