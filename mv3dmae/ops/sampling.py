"""Farthest-point sampling."""

import numpy as np
import torch
from torch import Tensor

from .buckets import BUCKET, fill_buckets, squared_gaps
from .jit import cached_jit
from .routes import gpu_kernels, index_operator
from .threads import run_sliced


@torch.no_grad()
def furthest_point_sample(points: Tensor, k: int) -> Tensor:
    """Choose `k` points, starting with the first, each the farthest from those before it.

    No index is repeated, even among duplicate points, unless `k` exceeds N.

    Args:
        points: (B, N, 3).
        k: Points to choose.

    Returns:
        Indices (B, k).
    """
    if points.ndim != 3 or points.shape[1] == 0 or points.shape[2] != 3 or k < 1:
        raise ValueError(f"Cannot choose {k} points from clouds of shape {tuple(points.shape)}.")
    index = _choose(points.float().nan_to_num(), min(k, points.shape[1]))
    return index[:, torch.arange(k, device=points.device) % index.shape[1]]


def _sample_batched(points: Tensor, k: int) -> Tensor:
    chosen = [points.new_zeros(points.shape[0], 1, dtype=torch.long)]
    nearest = torch.full_like(points[..., 0], torch.inf)
    for _ in range(1, k):
        offsets = points - points.gather(1, chosen[-1][..., None].expand(-1, -1, 3))
        nearest = torch.minimum(nearest, offsets.square().sum(-1)).scatter(1, chosen[-1], -1.0)
        chosen.append(nearest.argmax(1, keepdim=True))
    return torch.cat(chosen, dim=1)


def _sample_on_cpu(points: Tensor, k: int) -> Tensor:
    clouds, index = points.contiguous().numpy(), np.zeros((len(points), k), np.int64)

    def sample(part: slice) -> None:
        for cloud, chosen in zip(clouds[part], index[part], strict=True):
            _sample(cloud, *fill_buckets(cloud), chosen)

    run_sliced(sample, len(points))
    return torch.from_numpy(index)


@cached_jit
def _sample(
    cloud: np.ndarray, columns: np.ndarray, names: np.ndarray, box: np.ndarray, chosen: np.ndarray
) -> None:
    count, places = len(names), np.empty(len(cloud), np.int64)
    places[names.ravel()[: len(cloud)]] = np.arange(len(cloud))
    nearest = np.full((count, BUCKET), np.inf, np.float32)
    nearest.reshape(-1)[len(cloud) :] = -1  # -1 marks padding and chosen points.
    peaks, gaps = np.full(count, np.inf, np.float32), np.empty(count, np.float32)
    # Floats from 0 up order as their bits do, and a maximum of integers vectorises.
    bits, peak_bits = nearest.view(np.int32), peaks.view(np.int32)
    for step in range(1, len(chosen)):
        last = chosen[step - 1]
        x, y, z = cloud[last, 0], cloud[last, 1], cloud[last, 2]
        nearest[divmod(places[last], BUCKET)] = -1
        squared_gaps(box, x, y, z, gaps)
        top = np.int32(0)
        for b in range(count):
            if gaps[b] <= peaks[b]:
                for i in range(BUCKET):
                    dx, dy, dz = columns[b, 0, i] - x, columns[b, 1, i] - y, columns[b, 2, i] - z
                    nearest[b, i] = min(nearest[b, i], dx * dx + dy * dy + dz * dz)
                peak = bits[b, 0]
                for i in range(BUCKET):
                    peak = max(peak, bits[b, i])
                peak_bits[b] = peak
            top = max(top, peak_bits[b])
        first = np.int32(len(cloud))
        for b in range(count):
            if peak_bits[b] == top:
                for i in range(BUCKET):
                    first = min(first, names[b, i] if bits[b, i] == top else np.int32(len(cloud)))
        chosen[step] = first


@index_operator("furthest_point_sample", exported=_sample_batched)
def _choose(points: Tensor, k: int) -> Tensor:
    if kernels := gpu_kernels(points):
        return kernels.sample_farthest(points, k)
    return (_sample_on_cpu if points.is_cpu else _sample_batched)(points, k)
