"""A shape code to a point cloud."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from mv3dmae.registry import MODELS, Count

from ..interfaces import InitConfig, Part


@MODELS.register_module()
class PointDecoder(Part):
    """A ReLU MLP that outputs coordinates (MV3D-MAE, §3.3).

    Args:
        in_dims: Length of the code; filled in by the task.
        hidden_dims: Widths of the hidden layers.
        num_points: Points in the output.
    """

    def __init__(
        self,
        *,
        in_dims: int,
        hidden_dims: Sequence[int] = (1024, 1024),
        num_points: Count = 8192,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        widths = (in_dims, *hidden_dims)
        self.mlp = nn.Sequential()
        for before, after in pairwise(widths):
            self.mlp.extend([nn.Linear(before, after), nn.ReLU()])
        self.mlp.append(nn.Linear(widths[-1], 3 * num_points))

    def forward(self, code: Tensor) -> Tensor:
        """Map (B, in_dims) to float32 points (B, num_points, 3)."""
        # bfloat16 would round coordinates to a grid as coarse as the gaps between points.
        with torch.autocast(code.device.type, enabled=False):
            return self.mlp(code.float()).unflatten(-1, (-1, 3))
