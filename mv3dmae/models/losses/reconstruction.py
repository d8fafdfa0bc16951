"""The 2D and 3D reconstruction errors, one value per shape."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mv3dmae.ops import chamfer_distance
from mv3dmae.registry import MODELS

from ..interfaces import WeightedLoss


@MODELS.register_module()
class MaskedMSELoss(WeightedLoss):
    """Mean squared error over the hidden patches (MV3D-MAE, Eq. 3).

    Args:
        pixel_std: Training measures errors in this unit; the error of each shape stays in depth
            units. The paper's weight of 25 for Chamfer balances pixels as the ViT takes them,
            divided by ImageNet's deviation of 0.226.
        loss_weight: The term's weight.
    """

    def __init__(self, *, pixel_std: float = 1.0, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight=loss_weight / pixel_std**2)

    def forward(self, pixels: Tensor, target: Tensor, mask: Tensor) -> Tensor:
        """Compare pixels (B, V, L, P, 3) with grey patches (B, V, L, P) under mask (B, V, L)."""
        # Detached, or the learnable smoothing would learn to make its own target easy.
        errors = (pixels - target.detach()[..., None]).square().flatten(-2).mean(-1)
        return (errors * mask).sum((1, 2)) / mask.sum((1, 2))


@MODELS.register_module()
class ChamferLoss(WeightedLoss):
    """Chamfer distance to the input cloud (MV3D-MAE, §3.4 and A.5)."""

    def forward(self, pred: Tensor, target: Tensor, counts: Sequence[int] | None = None) -> Tensor:
        """Compare (B, M, 3) with (B, N, 3), of which only the first `counts` points are real."""
        if counts is None:
            return chamfer_distance(pred, target)
        return torch.cat(
            [chamfer_distance(pred[None, i], target[None, i, :n]) for i, n in enumerate(counts)]
        )
