"""Conventions of the 2D models: pixel statistics, patch order and fixed positions."""

import numpy as np
import torch
from torch import Tensor

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def as_view(photo: np.ndarray) -> np.ndarray:
    """Turn RGB (H, W, 3) into a grey view (H, W), inverted if its border is the lighter part."""
    grey = photo @ LUMA
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return 1 - grey if border.mean() > grey.mean() else grey


def to_windows(x: Tensor, window: int) -> Tensor:
    """Map (..., H, W, C) to (..., windows, window ** 2, C)."""
    tiles = x.unflatten(-2, (-1, window)).unflatten(-4, (-1, window))
    return tiles.transpose(-4, -3).flatten(-5, -4).flatten(-3, -2)


def from_windows(x: Tensor, window: int) -> Tensor:
    """Undo `to_windows` for square maps."""
    tiles = x.unflatten(-2, (window, window)).unflatten(-4, (round(x.shape[-3] ** 0.5), -1))
    return tiles.transpose(-4, -3).flatten(-5, -4).flatten(-3, -2)


def patchify(images: Tensor, patch_size: int) -> Tensor:
    """Cut images (..., H, W) into row-major patches (..., L, patch_size ** 2)."""
    return to_windows(images.unsqueeze(-1), patch_size).squeeze(-1)


def unpatchify(patches: Tensor) -> Tensor:
    """Join the patches (..., L, P) of square images into (..., H, W)."""
    return from_windows(patches.unsqueeze(-1), round(patches.shape[-1] ** 0.5)).squeeze(-1)


def sincos_positions(grid_size: int, dims: int) -> Tensor:
    """Return MAE's position table (1, grid_size ** 2, dims), which encodes the column first."""
    frequencies = 10000.0 ** (-torch.arange(dims // 4) / (dims // 4))
    index = torch.arange(grid_size**2)
    columns, rows = (torch.outer(i, frequencies) for i in (index % grid_size, index // grid_size))
    return torch.cat([columns.sin(), columns.cos(), rows.sin(), rows.cos()], dim=1)[None]


def blur_matrix(size: int, deviation: float) -> Tensor:
    """Return the matrix (size, size) that blurs one axis, cut off at four deviations."""
    steps = (torch.arange(size)[:, None] - torch.arange(size)).abs() / deviation
    return (-steps.square() / 2).exp() * (steps <= 4) / (deviation * (2 * torch.pi) ** 0.5)
