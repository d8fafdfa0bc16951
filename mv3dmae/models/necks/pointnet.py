"""PointNet's encoder, the baseline that Mv-Swin is compared with."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from mv3dmae.registry import MODELS

from ..interfaces import InitConfig, ShapeEncoder


@MODELS.register_module()
class PointNetEncoder(ShapeEncoder):
    """An MLP shared by all points, then the maximum over them (MV3D-MAE, Table 6).

    Args:
        hidden_dims: Widths of the hidden layers.
        out_dims: Length of the shape code.
    """

    def __init__(
        self,
        *,
        hidden_dims: Sequence[int] = (64, 128, 128, 256),
        out_dims: int = 1024,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.out_dims = out_dims
        self.mlp = nn.Sequential()
        for before, after in pairwise((3, *hidden_dims, out_dims)):
            self.mlp.extend(
                [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()]
            )

    def forward(self, points: Tensor) -> Tensor:
        """Map (B, N, 3) to (B, out_dims)."""
        with torch.autocast(points.device.type, enabled=False):  # Coordinates stay in float32.
            lifted = self.mlp[0](points.flatten(0, 1))
        return self.mlp[1:](lifted).unflatten(0, points.shape[:2]).max(1).values
