"""What a detection head hands to its loss."""

from typing import NamedTuple

import torch
from torch import Tensor


class BoxQueries(NamedTuple):
    """The predictions of Q queries after each of L decoder layers, in float32.

    Attributes:
        logits: (L, B, Q, classes + 1), background last.
        centres, sizes: (L, B, Q, 3), in metres.
        angle_logits: (L, B, Q, bins); bin k is centred on k / bins of a turn.
        angle_residuals: (L, B, Q, bins), in half bins.
        extents: (B, 3), the sides of each scene's bounding box.
    """

    logits: Tensor
    centres: Tensor
    sizes: Tensor
    angle_logits: Tensor
    angle_residuals: Tensor
    extents: Tensor

    def boxes(self) -> Tensor:
        """Return (L, B, Q, 7), with each query's likeliest angle, from -pi to pi."""
        bins = self.angle_logits.argmax(-1, keepdim=True)
        half_bins = 2 * bins + self.angle_residuals.gather(-1, bins)
        yaws = (half_bins / self.angle_logits.shape[-1] + 1) % 2 * torch.pi - torch.pi
        return torch.cat([self.centres, self.sizes, yaws], dim=-1)


def encode_angles(yaws: Tensor, num_bins: int) -> tuple[Tensor, Tensor]:
    """Return the bin (G,) and the residual (G,) that `BoxQueries.boxes` turns into `yaws`."""
    in_bins = yaws * num_bins / (2 * torch.pi)
    nearest = in_bins.round()
    return nearest.long() % num_bins, 2 * (in_bins - nearest)


def box_tensor(boxes: object) -> Tensor:
    """Return (K, 7) with true centres, from such a tensor or mmdet3d's bottom-centred boxes."""
    if isinstance(boxes, Tensor):
        return boxes
    return torch.cat([boxes.gravity_center, boxes.tensor[:, 3:7]], dim=1)  # type: ignore[attr-defined]
