"""A feature of a cloud's local shapes and their places, with nothing to train."""

import numpy as np
import torch
from torch import Tensor, nn

from mv3dmae.ops.clouds import fit_box, spread_sample

CENTRES = 384
# Deviations of the neighbourhoods, where the shape's longest side is 2.
SCALES = (0.07, 0.14, 0.28, 0.56)
DESCRIPTOR_DIMS = 6 + 10 * len(SCALES)
# The share of a descriptor's numbers that each unit reads.
FAN_IN = 0.15
# These give the two poolings about the spread that pooled DINOv2 patches have.
MEAN_GAIN, MAX_GAIN = 6.0, 2.0


class LocalGeometry(nn.Module):
    """Pool fixed random units over descriptors of the surface, as an untrained PointNet would.

    It sees inner walls and proportions that views hide. A mirror image in x or z gives the same.

    Args:
        out_dims: The feature's length, an even number: each unit gives a mean and a maximum.
    """

    weight: Tensor
    thresholds: Tensor

    def __init__(self, out_dims: int) -> None:
        super().__init__()
        self.out_dims = out_dims
        # NumPy never changes this generator's numbers, and stored models depend on them.
        draw, shape = np.random.RandomState(0), (DESCRIPTOR_DIMS, out_dims // 2)
        weight = draw.standard_normal(shape) * (draw.random_sample(shape) < FAN_IN) / FAN_IN**0.5
        for name, values in (("weight", weight), ("thresholds", draw.random_sample(shape[1]))):
            self.register_buffer(name, torch.from_numpy(values).float(), persistent=False)

    @torch.no_grad()
    def forward(self, points: Tensor) -> Tensor:
        """Map y-up points (B, N, 3) to float32 features (B, out_dims)."""
        with torch.autocast(points.device.type, enabled=False):
            units = describe(points) @ self.weight
            peaks = units.amax(1)
            means = units.sub_(self.thresholds).relu_().mean(1).sqrt()
        return torch.cat([MEAN_GAIN * means, MAX_GAIN * peaks], dim=1)


def describe(points: Tensor) -> Tensor:
    """Describe the surface at `CENTRES` of points (B, N, 3), as (B, CENTRES, DESCRIPTOR_DIMS).

    A descriptor is the centre's place and, at each scale, the mean, covariance and number of the
    points around it, all mirrored into the quarter of positive x and z. Its length is about 1.
    """
    boxed = spread_sample(fit_box(points, stretch=1.0), CENTRES)
    points = fit_box(points)
    centres = spread_sample(points, CENTRES)
    signs = torch.stack([boxed[..., 0], torch.ones_like(boxed[..., 1]), boxed[..., 2]], 2).sign()
    middle = points.new_tensor([0.5, 0.0, 0.5])
    parts = [0.6 * (boxed * signs - middle), 0.4 * (centres * signs - middle)]

    moments = torch.cat([torch.ones_like(points[..., :1]), points, _products(points)], dim=2)
    squares = (-2 * centres @ points.mT).add_(points.square().sum(2)[:, None])
    squares = squares.add_(centres.square().sum(2, keepdim=True))
    for scale in SCALES:
        sums = (squares * (-0.5 / scale**2)).clamp_min_(-30).exp_() @ moments
        counts, means = sums[..., :1], sums[..., 1:] / sums[..., :1]
        spreads = (means[..., 3:] - _products(means[..., :3])) * _products(signs) / scale**2
        parts += [
            0.4 * (means[..., :3] - centres) * signs / scale,
            0.9 * ((spreads[..., :3].abs() + 1e-3).sqrt() - 0.55),
            0.9 * spreads[..., 3:],
            0.2 * (counts.log() - counts.log().mean(1, keepdim=True)),
        ]
    return torch.cat(parts, dim=2)


def _products(vectors: Tensor) -> Tensor:
    """Map (..., 3) to xx, yy, zz, xz, yx and zy (..., 6)."""
    return torch.cat([vectors * vectors, vectors * vectors.roll(1, -1)], dim=-1)
