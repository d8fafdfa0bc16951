"""Point searches on a GPU. None builds a matrix of distances.

Clouds are passed as columns (B, 3, N), so that neighbouring threads read neighbouring floats.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .kernel_checks import are_farthest, are_first_in_ball, are_nearest, checked_by

QUERY_BLOCK, POINT_BLOCK = 32, 128
MAX_SAMPLE_BLOCK = 8192
# Above every key of a real point, with room to number the slots.
NO_KEY = tl.constexpr(2**63 - 2**31)


@checked_by(are_farthest)
def sample_farthest(points: Tensor, k: int) -> Tensor:
    """Return indices (B, k) of finite points (B, N, 3), with k at most N."""
    clouds, count, _ = points.shape
    index = points.new_zeros(clouds, k, dtype=torch.long)
    nearest = points.new_full((clouds, count), torch.inf)
    block = min(max(triton.next_power_of_2(count), 32), MAX_SAMPLE_BLOCK)
    with torch.cuda.device_of(points):
        farthest_kernel[(clouds,)](
            _columns(points),
            nearest,
            index,
            count,
            k,
            block,
            num_warps=max(block // 256, 1),
            enable_fp_fusion=True,
        )
    return index


@checked_by(are_nearest)
def search_nearest(queries: Tensor, points: Tensor, k: int) -> Tensor:
    """Return the `k` nearest (B, M, k) of finite points (B, N, 3), with k at most N."""
    keys = queries.new_empty(*queries.shape[:2], k, dtype=torch.long)
    _launch(nearest_kernel, queries, points, keys, k, triton.next_power_of_2(k))
    return (keys if k == 1 else keys.sort().values) & 0xFFFFFFFF


@checked_by(are_first_in_ball)
def search_ball(queries: Tensor, points: Tensor, limit: float, k: int) -> Tensor:
    """Return the first `k` (B, M, k) within a squared distance, and N where there are no more."""
    index = queries.new_full((*queries.shape[:2], k), points.shape[1], dtype=torch.long)
    _launch(ball_kernel, queries, points, index, k, limit)
    return index


def _columns(points: Tensor) -> Tensor:
    return points.transpose(1, 2).contiguous()


def _launch(
    kernel: triton.JITFunction, queries: Tensor, points: Tensor, out: Tensor, *options: float
) -> None:
    (clouds, rows, _), count = queries.shape, points.shape[1]
    if out.numel():
        with torch.cuda.device_of(points):
            kernel[(clouds * triton.cdiv(rows, QUERY_BLOCK),)](
                _columns(queries), _columns(points), out, rows, count, *options,
                QUERY_BLOCK, POINT_BLOCK, enable_fp_fusion=True,
            )  # fmt: skip


@triton.jit
def _load(columns: tl.tensor, count: tl.tensor, at: tl.tensor) -> tuple:
    real = at < count
    x = tl.load(columns + at, real, 0.0)
    y = tl.load(columns + count + at, real, 0.0)
    z = tl.load(columns + 2 * count + at, real, 0.0)
    return x, y, z


@triton.jit
def _own_queries(queries: tl.tensor, rows: tl.tensor, ROWS: tl.constexpr) -> tuple:
    """Return this program's cloud, its rows, and their coordinates."""
    blocks = tl.cdiv(rows, ROWS)
    cloud = (tl.program_id(0) // blocks).to(tl.int64)
    row = tl.program_id(0) % blocks * ROWS + tl.arange(0, ROWS)
    x, y, z = _load(queries + cloud * 3 * rows, rows, row)
    return cloud, row, x, y, z


@triton.jit
def _squared(
    x: tl.tensor, y: tl.tensor, z: tl.tensor, columns: tl.tensor, count: tl.tensor, at: tl.tensor
) -> tl.tensor:
    px, py, pz = _load(columns, count, at)
    dx, dy, dz = x[:, None] - px[None, :], y[:, None] - py[None, :], z[:, None] - pz[None, :]
    return dx * dx + dy * dy + dz * dz


@triton.jit
def _keys(squared: tl.tensor, at: tl.tensor) -> tl.tensor:
    """Pack distance and index. Floats from 0 up order as their bits do, so no two keys tie."""
    return squared.to(tl.int32, bitcast=True).to(tl.int64) << 32 | at.to(tl.int64)


@triton.jit(do_not_specialize=["count", "k"])
def farthest_kernel(
    points: tl.tensor,
    nearest: tl.tensor,
    index: tl.tensor,
    count: tl.tensor,
    k: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    cloud = tl.program_id(0).to(tl.int64)
    points, nearest, index = points + cloud * 3 * count, nearest + cloud * count, index + cloud * k
    last = tl.zeros((), tl.int32)
    for step in range(1, k):
        x, y, z = _load(points, count, last)
        best, best_at = tl.full((BLOCK,), -2.0, tl.float32), tl.zeros((BLOCK,), tl.int32)
        for start in range(0, count, BLOCK):
            at = start + tl.arange(0, BLOCK)
            px, py, pz = _load(points, count, at)
            gap = (px - x) * (px - x) + (py - y) * (py - y) + (pz - z) * (pz - z)
            gap = tl.minimum(gap, tl.load(nearest + at, at < count, -2.0))
            gap = tl.where(at == last, -1.0, gap)  # So that no duplicate is chosen twice.
            tl.store(nearest + at, gap, at < count)
            best_at = tl.where(gap > best, at, best_at)
            best = tl.maximum(gap, best)
        last = tl.min(tl.where(best == tl.max(best), best_at, count))
        tl.store(index + step, last.to(tl.int64))
        tl.debug_barrier()  # The next step reads what this one stored.


@triton.jit(do_not_specialize=["rows", "count", "k"])
def nearest_kernel(
    queries: tl.tensor,
    points: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    count: tl.tensor,
    k: tl.tensor,
    SLOTS: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    cloud, row, x, y, z = _own_queries(queries, rows, ROWS)
    points, out = points + cloud * 3 * count, out + (cloud * rows + row) * k
    if SLOTS == 1:  # Chamfer's case: each lane keeps its own best, and they meet only once.
        least = tl.full((ROWS, BLOCK), float("inf"), tl.float32)
        least_at = tl.zeros((ROWS, BLOCK), tl.int32)
        for start in range(0, count, BLOCK):
            at = start + tl.arange(0, BLOCK)
            squared = _squared(x, y, z, points, count, at)
            nearer = (squared < least) & (at < count)[None, :]
            least = tl.where(nearer, squared, least)
            least_at = tl.where(nearer, at[None, :], least_at)
        tl.store(out, tl.min(_keys(least, least_at), 1), row < rows)
    else:
        slot = tl.arange(0, SLOTS)[None, :]
        best = tl.zeros((ROWS, SLOTS), tl.int64) + tl.where(
            slot < k, NO_KEY + slot.to(tl.int64), -1
        )
        for start in range(0, count, BLOCK):
            at = start + tl.arange(0, BLOCK)
            keys = _keys(_squared(x, y, z, points, count, at), at[None, :])
            keys = tl.where((at < count)[None, :], keys, NO_KEY + SLOTS)
            low, worst = tl.min(keys, 1)[:, None], tl.max(best, 1)[:, None]
            while tl.max((low < worst).to(tl.int32)) > 0:  # Swap the block's best for the worst.
                best = tl.where(best == worst, tl.minimum(low, worst), best)
                keys = tl.where(keys == low, NO_KEY + SLOTS, keys)
                low, worst = tl.min(keys, 1)[:, None], tl.max(best, 1)[:, None]
        tl.store(out[:, None] + slot, best, (row < rows)[:, None] & (slot < k))


@triton.jit(do_not_specialize=["rows", "count", "k"])
def ball_kernel(
    queries: tl.tensor,
    points: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    count: tl.tensor,
    k: tl.tensor,
    limit: tl.tensor,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    cloud, row, x, y, z = _own_queries(queries, rows, ROWS)
    points, out = points + cloud * 3 * count, out + (cloud * rows + row) * k
    filled, start = tl.where(row < rows, 0, k), tl.zeros((), tl.int32)
    while (start < count) & (tl.min(filled) < k):
        at = start + tl.arange(0, BLOCK)
        inside = (_squared(x, y, z, points, count, at) < limit) & (at < count)[None, :]
        slot = filled[:, None] + tl.cumsum(inside.to(tl.int32), 1) - 1
        names = tl.broadcast_to(at.to(tl.int64)[None, :], (ROWS, BLOCK))
        tl.store(out[:, None] + slot, names, inside & (slot < k))
        filled += tl.sum(inside.to(tl.int32), 1)
        start += BLOCK
