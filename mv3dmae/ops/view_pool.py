"""Reading each point from every view and keeping the maximum, in one pass on a CPU."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from .lanes import lanes


def max_of_blends(patches: Tensor, index: Tensor, weights: Tensor, hidden: Tensor) -> Tensor:
    """Blend four patches in each view, and take the maximum over the views, with gradients.

    Args:
        patches: (B, V, L, D).
        index, weights: (B, V, N, 4), each point's patches and their shares.
        hidden: (B, V, N), true for the views to leave out, which are never all.

    Returns:
        float32 (B, N, D).
    """
    return _MaxOfBlends.apply(*(x.contiguous() for x in (patches.float(), index, weights, hidden)))


class _MaxOfBlends(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, patches: Tensor, index: Tensor, weights: Tensor, hidden: Tensor
    ) -> Tensor:
        out = torch.full((len(patches), index.shape[2], patches.shape[3]), -torch.inf)
        winners = torch.zeros_like(out, dtype=torch.int32)
        _forward(patches, index, weights, hidden, out, winners)
        ctx.save_for_backward(index, weights, winners)
        ctx.shape = patches.shape
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None, None]:
        to_patches = torch.zeros(ctx.shape)
        _backward(*ctx.saved_tensors, grads[0].contiguous(), to_patches)
        return to_patches, None, None, None


@lanes
def _forward(
    patches: np.ndarray,
    index: np.ndarray,
    weights: np.ndarray,
    hidden: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
) -> None:
    shapes, views, count = hidden.shape
    for place in numba.prange(shapes * count):
        shape, point = divmod(np.int64(place), count)
        best, winner = out[shape, point], winners[shape, point]
        for view in range(views):
            if hidden[shape, view, point]:
                continue
            rows, at, share = (
                patches[shape, view],
                index[shape, view, point],
                weights[shape, view, point],
            )
            a, b, c, d = rows[at[0]], rows[at[1]], rows[at[2]], rows[at[3]]
            of_a, of_b, of_c, of_d = share[0], share[1], share[2], share[3]
            for i in range(len(best)):
                value, before = a[i] * of_a + b[i] * of_b + c[i] * of_c + d[i] * of_d, best[i]
                winner[i] = max(winner[i], np.int32(view) if value > before else np.int32(0))
                best[i] = before if value <= before else value


@lanes
def _backward(
    index: np.ndarray,
    weights: np.ndarray,
    winners: np.ndarray,
    grads: np.ndarray,
    to_patches: np.ndarray,
) -> None:
    shapes, views, count, corners = index.shape
    for image in numba.prange(shapes * views):
        shape, view = divmod(np.int64(image), views)
        for point in range(count):
            winner, grad = winners[shape, point], grads[shape, point]
            for corner in range(corners):
                row = to_patches[shape, view, index[shape, view, point, corner]]
                share = weights[shape, view, point, corner]
                for i in range(len(row)):
                    row[i] += grad[i] * (share if winner[i] == np.int32(view) else np.float32(0))
