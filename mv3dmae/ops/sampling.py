"""Farthest-point sampling."""

import numba
import numpy as np
import torch
from torch import Tensor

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
    sample = _sample_on_cpu if points.device.type == "cpu" else _sample_batched
    index = sample(points.float().nan_to_num(), min(k, points.shape[1]))
    return index[:, torch.arange(k, device=points.device) % index.shape[1]]


def _sample_batched(points: Tensor, k: int) -> Tensor:
    index = points.new_zeros(len(points), k, dtype=torch.long)
    nearest = torch.full_like(points[..., 0], torch.inf)
    for step in range(1, k):
        last = index[:, step - 1, None]
        offsets = points - points.gather(1, last[..., None].expand(-1, -1, 3))
        nearest = torch.minimum(nearest, offsets.square().sum(-1)).scatter_(1, last, -1.0)
        index[:, step] = nearest.argmax(1)
    return index


def _sample_on_cpu(points: Tensor, k: int) -> Tensor:
    columns = points.transpose(1, 2).contiguous().numpy()
    index = np.zeros((len(points), k), np.int64)
    run_sliced(lambda clouds: _sample(columns[clouds], index[clouds]), len(points))
    return torch.from_numpy(index)


@numba.njit(nogil=True, cache=True)
def _sample(columns: np.ndarray, index: np.ndarray) -> None:
    nearest = np.empty(columns.shape[2], np.float32)
    # Floats from 0 up order as their bits do, and a maximum of integers vectorises.
    bits = nearest.view(np.int32)
    for cloud in range(len(index)):
        x, y, z = columns[cloud, 0], columns[cloud, 1], columns[cloud, 2]
        nearest[:] = np.inf
        last = 0
        for step in range(1, index.shape[1]):
            at_x, at_y, at_z = x[last], y[last], z[last]
            nearest[last] = -1
            for i in range(len(x)):
                dx, dy, dz = x[i] - at_x, y[i] - at_y, z[i] - at_z
                nearest[i] = min(nearest[i], dx * dx + dy * dy + dz * dz)
            top = bits[0]
            for i in range(len(x)):
                top = max(top, bits[i])
            last = 0
            while bits[last] != top:
                last += 1
            index[cloud, step] = last
