"""Preparing a batch of clouds for the parts that have no weights."""

import torch
from torch import Tensor

# A flat shape is stretched as if it were thicker by this share of its length.
LEAST_THICKNESS = 0.05


def fit_box(points: Tensor, stretch: float = 0.0) -> Tensor:
    """Centre the boxes of clouds (B, N, 3) and scale their longest sides to span -1 to 1.

    A `stretch` of 1 does nearly the same to the other sides. The result is float32.
    """
    # Moving to the origin first keeps the detail of far-off float64 coordinates.
    points = (points - points[:, :1]).float()
    low, high = points.amin(1, keepdim=True), points.amax(1, keepdim=True)
    longest = (high - low).amax(2, keepdim=True).clamp_min(1e-12)
    shares = ((high - low) / longest + LEAST_THICKNESS) / (1 + LEAST_THICKNESS)
    return (2 * points - low - high) / (longest * shares**stretch)


def spread_sample(points: Tensor, count: int) -> Tensor:
    """Take (B, count, 3) of (B, N, 3) at even steps, with repeats if there are too few."""
    return points[:, torch.arange(count, device=points.device) * points.shape[1] // count]
