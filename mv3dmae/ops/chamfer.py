"""Chamfer distance."""

from torch import Tensor

from .neighbours import knn


def chamfer_distance(a: Tensor, b: Tensor) -> Tensor:
    """Sum the two mean squared distances from one cloud to its nearest points in the other.

    Args:
        a: (B, N, 3).
        b: (B, M, 3).

    Returns:
        (B,), with gradients for both clouds.
    """
    return knn(a, b, 1)[0].mean((1, 2)) + knn(b, a, 1)[0].mean((1, 2))
