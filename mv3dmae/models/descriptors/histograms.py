"""Counting in three dimensions without hard edges."""

import numpy as np


def soft_histogram(places: np.ndarray, cells: int, weights: np.ndarray) -> np.ndarray:
    """Share each weight (N,) among the cells (C, C, C) around its place (N, 3) in the unit cube."""
    places = (places * cells - 0.5).clip(0, cells - 1)
    x, y, z = np.maximum(1 - np.abs(places.T[:, :, None] - np.arange(cells)), 0)
    sums = (x.T * weights) @ (y[:, :, None] * z[:, None]).reshape(len(places), -1)
    return sums.reshape(cells, cells, cells)
