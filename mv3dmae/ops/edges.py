"""The first layer on the edges between centres and their neighbours, in one pass on a CPU."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from .lanes import lanes, narrow, widen


def activate_edges(sources: Tensor, centres: Tensor, index: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `relu(sources[index] - centres)` as (B, M, k, C) of `dtype`, with gradients.

    Args:
        sources: float32 (B, N, C).
        centres: float32 (B, M, C).
        index: (B, M, k), each centre's neighbours among the sources.
        dtype: float32 or bfloat16.
    """
    return _Activate.apply(sources.contiguous(), centres.contiguous(), index.contiguous(), dtype)


class _Activate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sources: Tensor, centres: Tensor, index: Tensor, dtype: Any) -> Tensor:
        edges = torch.empty(*index.shape, sources.shape[2], dtype=dtype)
        _forward(sources, centres, index, edges)
        ctx.save_for_backward(index, edges)
        ctx.shapes = sources.shape, centres.shape
        return edges

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        to_sources, to_centres = map(torch.zeros, ctx.shapes)
        _backward(*ctx.saved_tensors, grads[0].contiguous(), to_sources, to_centres)
        return to_sources, to_centres, None, None


@lanes
def _forward(
    sources: np.ndarray, centres: np.ndarray, index: np.ndarray, edges: np.ndarray
) -> None:
    clouds, count, k, width = edges.shape
    for place in numba.prange(clouds * count):
        cloud, centre = divmod(np.int64(place), count)
        own = centres[cloud, centre]
        for j in range(k):
            source, edge = sources[cloud, index[cloud, centre, j]], edges[cloud, centre, j]
            for c in range(width):
                gap = source[c] - own[c]
                edge[c] = narrow(np.float32(0) if gap < 0 else gap, edges)  # Keeps a NaN.


@lanes
def _backward(
    index: np.ndarray,
    edges: np.ndarray,
    grads: np.ndarray,
    to_sources: np.ndarray,
    to_centres: np.ndarray,
) -> None:
    clouds, count, k, width = edges.shape
    for cloud in numba.prange(clouds):  # Centres of one cloud share their sources.
        for centre in range(count):
            to_centre = to_centres[cloud, centre]
            for j in range(k):
                edge, grad = edges[cloud, centre, j], grads[cloud, centre, j]
                to_source = to_sources[cloud, index[cloud, centre, j]]
                for c in range(width):
                    passed = widen(grad[c]) * np.float32(widen(edge[c]) > 0)
                    to_source[c] += passed
                    to_centre[c] -= passed
