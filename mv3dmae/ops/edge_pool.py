"""The costly part of a transition-down layer in one pass, for float32 on a CPU.

Layer by layer, most of the time goes into writing and reading a row for every edge between a
centre and a neighbour. Here a few edges at a time go through every step inside the cache.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from .threads import run_sliced, single_threaded_blas

CENTRES_AT_ONCE = 32


def pool_edges(
    sources: Tensor, centres: Tensor, index: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Reduce `y = relu(sources[index] - centres) @ weight.T`, with gradients.

    Args:
        sources: (B, N, C).
        centres: (B, M, C).
        index: (B, M, k), each centre's neighbours among the sources.
        weight: (D, C).

    Returns:
        The maximum of y over the neighbours (B, M, D), and the float64 means (D,) of y and of its
        square over all edges.
    """
    return _PoolEdges.apply(*(x.contiguous() for x in (sources, centres, index, weight)))


class _PoolEdges(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sources, centres, index, weight = (x.detach().numpy() for x in inputs)
        (clouds, count, k), width = index.shape, len(weight)
        # With no backward pass to come, the first rows are used again and again.
        rows = count if any(ctx.needs_input_grad) else min(count, CENTRES_AT_ONCE)
        values = torch.empty(clouds, rows * k, width).numpy()
        peaks = np.empty((clouds, count, width), np.float32)
        winners, sums = np.empty(peaks.shape, np.int32), np.zeros((clouds, 2, width))
        each = (sources, centres, index, values, peaks, winners, sums)
        with single_threaded_blas():
            run_sliced(lambda s: _forward(weight, *(x[s] for x in each)), clouds)
        ctx.save_for_backward(*inputs, torch.from_numpy(values), torch.from_numpy(winners))
        mean, mean_square = torch.from_numpy(sums.sum(0) / index.size)
        return torch.from_numpy(peaks), mean.clone(), mean_square.clone()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, Tensor]:
        sources, centres, index, weight, values, winners = (
            x.detach().numpy() for x in ctx.saved_tensors
        )
        offset, slope = ((g / index.size).float().numpy() for g in (grads[1], 2 * grads[2]))
        to_sources, to_centres = np.zeros_like(sources), np.zeros_like(centres)
        to_weight = np.zeros((len(index), *weight.shape), np.float32)
        each = [sources, centres, index, values, winners, grads[0].contiguous().numpy()]
        each += [to_sources, to_centres, to_weight]
        with single_threaded_blas():
            run_sliced(
                lambda s: _backward(weight, offset, slope, *(x[s] for x in each)), len(index)
            )
        found = [torch.from_numpy(x) for x in (to_sources, to_centres, to_weight.sum(0))]
        return found[0], found[1], None, found[2]


@numba.njit(nogil=True, cache=True)
def _activate(sources: np.ndarray, centres: np.ndarray, index: np.ndarray, out: np.ndarray) -> None:
    k = index.shape[1]
    for centre in range(len(index)):
        for j in range(k):
            source, row = index[centre, j], centre * k + j
            for c in range(out.shape[1]):
                gap = sources[source, c] - centres[centre, c]
                out[row, c] = np.float32(0) if gap < 0 else gap  # Unlike max, this keeps a NaN.


@numba.njit(nogil=True, cache=True)
def _forward(
    weight: np.ndarray,
    sources: np.ndarray,
    centres: np.ndarray,
    index: np.ndarray,
    values: np.ndarray,
    peaks: np.ndarray,
    winners: np.ndarray,
    sums: np.ndarray,
) -> None:
    (_, count, k), (width, channels) = index.shape, weight.shape
    buffer = np.empty((CENTRES_AT_ONCE * k, channels), np.float32)
    total, square = np.empty(width, np.float32), np.empty(width, np.float32)
    for cloud in range(len(index)):
        for start in range(0, count, CENTRES_AT_ONCE):
            end = min(start + CENTRES_AT_ONCE, count)
            hidden = buffer[: (end - start) * k]
            y = values[cloud, start * k % values.shape[1] :][: len(hidden)]
            _activate(sources[cloud], centres[cloud, start:end], index[cloud, start:end], hidden)
            np.dot(hidden, weight.T, y)
            total[:] = square[:] = 0
            for centre in range(end - start):
                peak, winner = peaks[cloud, start + centre], winners[cloud, start + centre]
                peak[:], winner[:] = -np.inf, 0
                for j in range(k):
                    row = centre * k + j
                    for c in range(width):
                        total[c] += y[row, c]
                        square[c] += y[row, c] * y[row, c]
                    for c in range(width):
                        value, before = y[row, c], peak[c]
                        winner[c] = max(winner[c], np.int32(j) if value > before else np.int32(0))
                        peak[c] = before if value <= before else value
            sums[cloud, 0] += total
            sums[cloud, 1] += square


@numba.njit(nogil=True, cache=True)
def _backward(
    weight: np.ndarray,
    offset: np.ndarray,
    slope: np.ndarray,
    sources: np.ndarray,
    centres: np.ndarray,
    index: np.ndarray,
    values: np.ndarray,
    winners: np.ndarray,
    to_peaks: np.ndarray,
    to_sources: np.ndarray,
    to_centres: np.ndarray,
    to_weight: np.ndarray,
) -> None:
    (_, count, k), (width, channels) = index.shape, weight.shape
    buffers = np.empty((2, CENTRES_AT_ONCE * k, channels), np.float32)
    y_buffer, share = np.empty((CENTRES_AT_ONCE * k, width), np.float32), np.empty_like(weight)
    for cloud in range(len(index)):
        y, to_source, to_centre = values[cloud], to_sources[cloud], to_centres[cloud]
        summed, flat_share = to_weight[cloud].ravel(), share.ravel()
        for start in range(0, count, CENTRES_AT_ONCE):
            end = min(start + CENTRES_AT_ONCE, count)
            rows = (end - start) * k
            hidden, to_hidden, to_y = buffers[0, :rows], buffers[1, :rows], y_buffer[:rows]
            _activate(sources[cloud], centres[cloud, start:end], index[cloud, start:end], hidden)
            for row in range(rows):
                for c in range(width):
                    to_y[row, c] = offset[c] + slope[c] * y[start * k + row, c]
            for centre in range(start, end):
                for c in range(width):
                    row = (centre - start) * k + winners[cloud, centre, c]
                    to_y[row, c] += to_peaks[cloud, centre, c]
            np.dot(to_y.T, hidden, share)
            for i in range(len(summed)):
                summed[i] += flat_share[i]
            np.dot(to_y, weight, to_hidden)
            for row in range(rows):
                centre = start + row // k
                source = index[cloud, centre, row % k]
                for c in range(channels):
                    grad = to_hidden[row, c] * np.float32(hidden[row, c] > 0)
                    to_source[source, c] += grad
                    to_centre[centre, c] -= grad
