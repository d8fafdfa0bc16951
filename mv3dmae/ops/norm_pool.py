"""BatchNorm, ReLU and a maximum over runs of rows, as one operator for training on a CPU."""

from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .lanes import lanes, narrow, runs_lanes, widen

# Rows are summed in fixed runs, so that the result does not depend on the threads.
ROWS_PER_SUM = 256
MAX_FUSED_RUN = 256


def norm_relu_max(rows: Tensor, norm: Any, k: int = 1) -> Tensor:
    """Return `relu(norm(rows))` for (R * k, C), with each run of `k` rows pooled: (R, C)."""
    trains = type(norm) is nn.BatchNorm1d and norm.training and len(rows) > 1
    if (
        trains
        and runs_lanes(rows)
        and rows.dtype in (torch.float32, torch.bfloat16)
        and k <= MAX_FUSED_RUN
    ):
        return _NormPool.apply(rows.contiguous(), norm.weight, norm.bias, norm, k)
    rows = norm(rows)
    if k > 1:  # Pooling a channels-last map is many times faster on a CPU than `max`.
        rows = F.max_pool2d(rows.view(-1, 1, k, rows.shape[1]).permute(0, 3, 1, 2), (1, k))
    return rows.flatten(1).relu()


def as_affine(
    norm: Any, moments: tuple[Tensor, Tensor] | None, count: int
) -> tuple[Tensor, Tensor]:
    """Return a BatchNorm's scale and shift, tracking any batch `moments` of `count` rows."""
    mean, variance = moments or (norm.running_mean, norm.running_var)
    variance = variance.clamp_min(0)
    if moments:
        norm.running_mean.lerp_(mean.detach(), norm.momentum)
        norm.running_var.lerp_(variance.detach() * count / max(count - 1, 1), norm.momentum)
        norm.num_batches_tracked += 1
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return scale, norm.bias - mean * scale


class _NormPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, norm: Any, k: int) -> Tensor:
        sums, origin = _partial_sums(rows), rows[0].float()
        _sum_moments(rows, origin, sums)
        offset, square = sums.sum(0, dtype=torch.float64) / len(rows)
        mean, variance = offset.float() + origin, (square - offset.square()).float().clamp_min(0)
        scale, shift = as_affine(norm, (mean, variance), len(rows))
        out = rows.new_empty(len(rows) // k, rows.shape[1])
        winners = torch.empty(out.shape if k > 1 else (0, 0), dtype=torch.uint8)
        _pool(rows, scale, shift, out, winners)
        ctx.save_for_backward(rows, out, winners, mean, (variance + norm.eps).rsqrt(), scale)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        rows, out, winners, mean, sharpness, scale = ctx.saved_tensors
        grad, sums, to_rows = grads[0].contiguous(), _partial_sums(out), torch.empty_like(rows)
        _sum_gradients(rows, out, winners, grad, mean, sums)
        to_bias, to_weight = sums.sum(0)
        to_weight = to_weight * sharpness
        slope, offset = (-scale * total / len(rows) for total in (to_weight * sharpness, to_bias))
        factors = torch.stack([slope, offset - mean * slope, scale])
        _spread(rows, out, winners, grad, factors, to_rows)
        return to_rows, to_weight, to_bias, None, None


def _partial_sums(rows: Tensor) -> Tensor:
    return torch.zeros(-(-len(rows) // ROWS_PER_SUM), 2, rows.shape[1])


@lanes
def _sum_moments(rows: np.ndarray, origin: np.ndarray, sums: np.ndarray) -> None:
    for run in numba.prange(len(sums)):
        total, square = sums[run, 0], sums[run, 1]
        for row in rows[run * ROWS_PER_SUM : (run + 1) * ROWS_PER_SUM]:
            for c in range(len(origin)):
                value = widen(row[c]) - origin[c]
                total[c] += value
                square[c] += value * value


@lanes
def _pool(
    rows: np.ndarray, scale: np.ndarray, shift: np.ndarray, out: np.ndarray, winners: np.ndarray
) -> None:
    k, width = len(rows) // len(out), len(scale)
    for group in numba.prange(len(out)):
        if k == 1:
            for c in range(width):
                value = widen(rows[group, c]) * scale[c] + shift[c]
                out[group, c] = narrow(np.float32(0) if value < 0 else value, out)  # Keeps a NaN.
            continue
        best, places = np.zeros(width, np.float32), np.zeros(width, np.int32)
        for j in range(k):
            row = rows[np.int64(group) * k + j]
            for c in range(width):
                value, before = widen(row[c]) * scale[c] + shift[c], best[c]
                places[c] = max(places[c], np.int32(j) if value > before else np.int32(0))
                best[c] = before if value <= before else value
        for c in range(width):
            out[group, c], winners[group, c] = narrow(best[c], out), places[c]


@lanes
def _sum_gradients(
    rows: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
    grad: np.ndarray,
    mean: np.ndarray,
    sums: np.ndarray,
) -> None:
    k = len(rows) // len(out)
    for run in numba.prange(len(sums)):
        total, moment, won = sums[run, 0], sums[run, 1], np.empty_like(rows[0])
        start = int(np.int64(run)) * ROWS_PER_SUM
        for group in range(start, min(start + ROWS_PER_SUM, len(out))):
            if k > 1:
                for c in range(len(mean)):
                    won[c] = rows[group * k + winners[group, c], c]
            row = won if k > 1 else rows[group]
            for c in range(len(mean)):
                passed = widen(grad[group, c]) * np.float32(widen(out[group, c]) > 0)
                total[c] += passed
                moment[c] += passed * (widen(row[c]) - mean[c])


@lanes
def _spread(
    rows: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
    grad: np.ndarray,
    factors: np.ndarray,
    to_rows: np.ndarray,
) -> None:
    k, width = len(rows) // len(out), rows.shape[1]
    slope, offset, scale = factors[0], factors[1], factors[2]
    for group in numba.prange(len(out)):
        own, start, passed = out[group], np.int64(group) * k, grad[group]
        if k == 1:
            row, to_row = rows[group], to_rows[group]
            for c in range(width):
                direct = widen(passed[c]) * np.float32(widen(own[c]) > 0) * scale[c]
                to_row[c] = narrow(widen(row[c]) * slope[c] + offset[c] + direct, to_rows)
            continue
        for at in range(start, start + k):
            row, to_row = rows[at], to_rows[at]
            for c in range(width):
                to_row[c] = narrow(widen(row[c]) * slope[c] + offset[c], to_rows)
        for c in range(width):
            won = np.uint64(start + winners[group, c])
            direct = widen(passed[c]) * np.float32(widen(own[c]) > 0) * scale[c]
            to_rows[won, c] = narrow(widen(to_rows[won, c]) + direct, to_rows)
