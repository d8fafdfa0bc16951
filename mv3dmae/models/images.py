"""Conventions of the 2D models: pixel statistics, patch order and fixed positions."""

import torch
from torch import Tensor

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def patchify(images: Tensor, patch_size: int) -> Tensor:
    """Cut images (..., H, W) into row-major patches (..., L, patch_size ** 2)."""
    tiles = images.unflatten(-1, (-1, patch_size)).unflatten(-3, (-1, patch_size))
    return tiles.transpose(-3, -2).flatten(-4, -3).flatten(-2)


def unpatchify(patches: Tensor) -> Tensor:
    """Join the patches (..., L, P) of square images into (..., H, W)."""
    grid_size, patch_size = (round(length**0.5) for length in patches.shape[-2:])
    tiles = patches.unflatten(-1, (patch_size, -1)).unflatten(-3, (grid_size, -1))
    return tiles.transpose(-3, -2).flatten(-4, -3).flatten(-2)


def sincos_positions(grid_size: int, dims: int) -> Tensor:
    """Return MAE's position table (1, grid_size ** 2, dims), which encodes the column first."""
    frequencies = 10000.0 ** (-torch.arange(dims // 4) / (dims // 4))
    index = torch.arange(grid_size**2)
    columns, rows = (torch.outer(i, frequencies) for i in (index % grid_size, index // grid_size))
    return torch.cat([columns.sin(), columns.cos(), rows.sin(), rows.cos()], dim=1)[None]
