"""Scaled dot-product attention, by the fastest route for the hardware.

On short sequences torch's fused CPU kernel gains nothing from bfloat16. Here a few heads at a time
go through two matrix products and a vectorised softmax inside the cache. As in that kernel, the
weights are not kept: the backward pass computes them again.
"""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .lanes import exp2, lanes, narrow, rank, runs_lanes, unrank, widen

SCORES_PER_THREAD = 2**19
# torch's CUDA kernels put the sequences on an axis of the launch grid, which ends here.
MAX_CUDA_SEQUENCES = 65_535
LOG2_E = np.float32(1 / np.log(2))


def attend(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None, dropout: float = 0.0
) -> Tensor:
    """Attend with (B, heads, L, d) to (B, heads, S, d), giving (B, heads, L, d).

    `bias` (W, L, S) is added to every head's scores; sequence b takes the one at b % W.
    `dropout` is the share of the weights that are dropped.
    """
    if query.dtype == torch.bfloat16 and runs_lanes(query):
        return _Attend.apply(query, key, value, bias, dropout)
    return fused_attention(query, key, value, bias, dropout)


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None, dropout: float = 0.0
) -> Tensor:
    """The same, in torch's own kernel."""
    if query.is_cuda and len(query) > MAX_CUDA_SEQUENCES:
        windows = 1 if bias is None else len(bias)
        runs = (x.split(MAX_CUDA_SEQUENCES // windows * windows) for x in (query, key, value))
        parts = zip(*runs, strict=True)
        return torch.cat([fused_attention(q, k, v, bias, dropout) for q, k, v in parts])
    if bias is not None:
        bias = bias.to(query.dtype)[:, None]
        bias = bias.repeat(query.shape[0] // len(bias), 1, 1, 1) if len(bias) > 1 else bias
    return F.scaled_dot_product_attention(query, key, value, bias, dropout)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout: float
    ) -> Tensor:
        ctx.drop = _Dropper(dropout)
        ctx.save_for_backward(query, key, value, bias)
        out = _heads_last(query)
        for part, _, _, weights in _weights(query, key, bias):
            out[part] = ctx.drop(weights, part) @ value[part].contiguous()
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor | None, None]:
        query, key, value, bias = ctx.saved_tensors
        to_query, to_key, to_value = map(_heads_last, (query, key, value))
        to_bias = torch.zeros_like(bias) if ctx.needs_input_grad[3] else None
        scale = query.shape[-1] ** -0.5
        for part, queries, keys, weights in _weights(query, key, bias):
            upstream = grads[0][part].contiguous()
            to_scores = ctx.drop(upstream @ value[part].contiguous().mT, part)
            _softmax_gradient(weights.flatten(0, 1), to_scores.flatten(0, 1), np.float32(scale))
            # With the narrow factor first, the wide one needs no transposing.
            to_value[part] = (upstream.mT @ ctx.drop(weights, part)).mT
            to_key[part] = (queries.mT @ to_scores).mT
            to_query[part] = to_scores @ keys
            if to_bias is not None:
                owners = torch.arange(len(query))[part] % len(to_bias)
                to_bias.index_add_(0, owners, to_scores.sum(1).to(to_bias), alpha=1 / scale)
        return to_query, to_key, to_value, to_bias, None


class _Dropper:
    """Dropout in place, whose mask follows from a seed, so that it need not be kept."""

    def __init__(self, rate: float) -> None:
        self.rate, self.seed = rate, int(torch.randint(2**31, ())) if rate else 0

    def __call__(self, weights: Tensor, part: slice) -> Tensor:
        if self.rate:
            first = self.seed + part.start * weights[0].numel()
            _drop(weights.flatten(0, 1).flatten(1), first, self.rate)
        return weights


def _heads_last(like: Tensor) -> Tensor:
    """Lay a result out as the layers before and after want it."""
    return like.new_empty(like.transpose(1, 2).shape).transpose(1, 2)


def _weights(
    query: Tensor, key: Tensor, bias: Tensor | None
) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
    """Yield runs of sequences, with their queries, keys and weights (b, heads, L, S)."""
    count, heads, length, dims = query.shape
    step = max(SCORES_PER_THREAD * torch.get_num_threads() // (heads * length * key.shape[2]), 1)
    offsets = torch.empty(0, 0, 0) if bias is None else bias.float().contiguous()
    for start in range(0, count, step):
        part = slice(start, start + step)
        queries, keys = query[part].contiguous(), key[part].contiguous()
        scores = queries @ keys.mT
        _softmax(scores.flatten(0, 1), np.float32(dims**-0.5), offsets, start * heads, heads)
        yield part, queries, keys, scores


@lanes
def _softmax(
    scores: np.ndarray, scale: np.float32, bias: np.ndarray, first: int, heads: int
) -> None:
    _, length, width = scores.shape
    for head in numba.prange(len(scores)):
        # One flat array, since loops over a short row spend their time on its last few elements.
        own, values = scores[head].reshape(-1), np.empty(length * width, np.float32)
        if len(bias):
            offsets = bias[(first + np.int64(head)) // heads % len(bias)].reshape(-1)
            for i in range(len(own)):
                values[i] = (widen(own[i]) * scale + offsets[i]) * LOG2_E
        else:
            for i in range(len(own)):
                values[i] = widen(own[i]) * (scale * LOG2_E)
        rows = values.reshape(length, width)
        for row in range(length):
            top = np.int32(-(2**31))
            for i in range(width):
                top = max(top, rank(rows[row, i]))
            peak = unrank(top)
            for i in range(width):
                rows[row, i] -= peak
        for i in range(len(own)):
            values[i] = exp2(values[i])
        for row in range(length):
            total = np.float32(0)
            for i in range(width):
                total += rows[row, i]
            share = np.float32(1) / total
            for i in range(width):
                scores[head, row, i] = narrow(rows[row, i] * share, scores)


@lanes
def _softmax_gradient(weights: np.ndarray, grads: np.ndarray, scale: np.float32) -> None:
    """Turn the weights' gradient into that of the unscaled scores, in place."""
    _, length, width = weights.shape
    for head in numba.prange(len(weights)):
        for row in range(length):
            shares, grad, mean = weights[head, row], grads[head, row], np.float32(0)
            for i in range(width):
                mean += widen(shares[i]) * widen(grad[i])
            for i in range(width):
                grad[i] = narrow(widen(shares[i]) * (widen(grad[i]) - mean) * scale, grads)


@lanes
def _drop(weights: np.ndarray, first: int, rate: float) -> None:
    limit, gain = np.uint32(rate * (2**32 - 1)), np.float32(1 / (1 - rate))
    for head in numba.prange(len(weights)):
        own, start = weights[head], first + np.int64(head) * weights.shape[1]
        for i in range(len(own)):
            bits = np.uint32(np.uint32(start + i) * np.uint32(0x9E3779B1))
            bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x85EBCA6B))
            bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
            own[i] = narrow(widen(own[i]) * (gain if bits > limit else np.float32(0)), weights)
