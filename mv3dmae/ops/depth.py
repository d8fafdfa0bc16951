"""Turn quantised points into depth images: voxelize, densify, smooth and squeeze."""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .jit import cached_jit
from .lanes import lanes, runs_lanes


class DepthGrid(NamedTuple):
    """A `bins` x `size` x `size` grid, max-pooled in each slice by `pool` with `padding`."""

    bins: int
    size: int
    pool: int
    padding: int

    @property
    def pooled_size(self) -> int:
        return self.size + 2 * self.padding - self.pool + 1


def smoothed_depth(cells: Tensor, depth: Tensor, kernel: Tensor, grid: DepthGrid) -> Tensor:
    """Render I images of N points each.

    Each cell keeps its largest depth, each slice is max-pooled and convolved with `kernel`, and
    each pixel is the maximum over the slices, at least 0.

    Args:
        cells: (I, 3, N) int32 bin, row and column, inside the grid.
        depth: (I, N) positive values.
        kernel: (3, 3); the only input that gets a gradient.
        grid: The grid and its pooling.

    Returns:
        (I, P, P), where P is `grid.pooled_size`.
    """
    if runs_lanes(cells):
        return _SplatDepth.apply(cells.contiguous(), depth.contiguous(), kernel.float(), grid)
    return _pooled_depth(cells, depth, kernel.float(), grid)


def _pooled_depth(cells: Tensor, depth: Tensor, kernel: Tensor, grid: DepthGrid) -> Tensor:
    """The whole grid in torch operations, which suits a GPU."""
    bins, rows, columns = cells.long().unbind(1)
    flat = (bins * grid.size + rows) * grid.size + columns
    voxels = depth.new_zeros(depth.shape[0], grid.bins * grid.size**2)
    voxels = voxels.scatter_reduce_(1, flat, depth, "amax").view(-1, 1, grid.size, grid.size)
    voxels = F.max_pool2d(voxels, (grid.pool, 1), 1, (grid.padding, 0))
    voxels = F.max_pool2d(voxels, (1, grid.pool), 1, (0, grid.padding))
    with torch.autocast(depth.device.type, enabled=False):
        # Slices as channels: a depthwise convolution is fast and stays out of TF32.
        slices = voxels.view(-1, grid.bins, grid.pooled_size, grid.pooled_size)
        weight = kernel.expand(grid.bins, 1, 3, 3)
        return F.conv2d(slices, weight, padding=1, groups=grid.bins).max(1).values.relu()


class _SplatDepth(torch.autograd.Function):
    """The same images on a CPU, one at a time inside the cache, and with no work for empty rows."""

    @staticmethod
    def forward(ctx: Any, cells: Tensor, depth: Tensor, kernel: Tensor, grid: DepthGrid) -> Tensor:
        images = torch.zeros(len(depth), grid.pooled_size, grid.pooled_size)
        winners = torch.zeros_like(images, dtype=torch.int8)
        _render(cells, depth, kernel.contiguous(), np.array(grid), images, winners)
        ctx.inputs = (cells, depth, np.array(grid), winners)
        return images

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, None, Tensor, None]:
        sums = torch.zeros(len(grads[0]), 3, 3, dtype=torch.float64)
        _kernel_gradient(*ctx.inputs, grads[0].contiguous(), sums)
        return None, None, sums.sum(0).float(), None


@cached_jit
def _splat(cells: np.ndarray, depth: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return the pooled grid inside a border of zeros (bins, P + 2, P + 2)."""
    bins, size, pool, padding = grid
    width = size + 2 * padding
    side = width - pool + 1
    voxels = np.zeros((bins, width, width), np.int32)
    used = np.zeros((bins, width), np.bool_)
    # Floats from 0 up order as their bits do, and a maximum of integers vectorises.
    for point, value in enumerate(depth.view(np.int32)):
        level, row = cells[0, point], cells[1, point] + padding
        column = cells[2, point] + padding
        voxels[level, row, column], used[level, row] = max(voxels[level, row, column], value), True
    slices, line = np.zeros((bins, side + 2, side + 2), np.int32), np.empty(side, np.int32)
    for level, row in zip(*used.nonzero()):  # noqa: B905
        line[:] = 0
        for shift in range(pool):
            _raise(line, voxels[level, row, shift:])
        for reached in range(max(row - pool + 1, 0), min(row + 1, side)):
            _raise(slices[level, reached + 1, 1 : side + 1], line)
    return slices.view(np.float32)


@numba.njit(inline="always")
def _raise(target: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = max(target[i], values[i])


@lanes
def _render(
    cells: np.ndarray,
    depth: np.ndarray,
    kernel: np.ndarray,
    grid: np.ndarray,
    images: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Write each pixel's value to `images`, and 1 + the bin that gave it to `winners`."""
    side = images.shape[1]
    for image in numba.prange(len(images)):
        k00, k01, k02, k10, k11, k12, k20, k21, k22 = kernel.ravel()
        slices = _splat(cells[image], depth[image], grid)
        for level in range(cells[image, 0].min(), cells[image, 0].max() + 1):
            for row in range(side):
                up, mid, down = slices[level, row], slices[level, row + 1], slices[level, row + 2]
                best, winner = images[image, row], winners[image, row]
                for c in range(side):
                    value = k00 * up[c] + k01 * up[c + 1] + k02 * up[c + 2]
                    value += k10 * mid[c] + k11 * mid[c + 1] + k12 * mid[c + 2]
                    value += k20 * down[c] + k21 * down[c + 1] + k22 * down[c + 2]
                    winner[c] = level + 1 if value > best[c] else winner[c]
                    best[c] = max(value, best[c])


@lanes
def _kernel_gradient(
    cells: np.ndarray,
    depth: np.ndarray,
    grid: np.ndarray,
    winners: np.ndarray,
    upstream: np.ndarray,
    sums: np.ndarray,
) -> None:
    side = winners.shape[1]
    for image in numba.prange(len(winners)):
        slices = _splat(cells[image], depth[image], grid)
        for row in range(side):
            for column in range(side):
                level = winners[image, row, column] - 1
                if level >= 0:
                    grad = upstream[image, row, column]
                    for i in range(3):
                        for j in range(3):
                            sums[image, i, j] += grad * slices[level, row + i, column + j]
