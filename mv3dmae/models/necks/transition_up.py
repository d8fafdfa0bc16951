"""From point tokens back to the input points."""

from torch import Tensor, nn

from mv3dmae.ops import interpolate
from mv3dmae.ops.norm_pool import norm_relu_max
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..interfaces import InitConfig, Neck


class PointLinear(nn.Sequential):
    """Linear, BatchNorm and ReLU on (B, N, C)."""

    def __init__(self, in_dims: int, out_dims: int) -> None:
        super().__init__(
            nn.Linear(in_dims, out_dims, bias=False), nn.BatchNorm1d(out_dims), nn.ReLU()
        )

    def forward(self, x: Tensor) -> Tensor:
        return norm_relu_max(self[0](x.flatten(0, 1)), self[1]).unflatten(0, x.shape[:2])


@MODELS.register_module()
class TransitionUp(Neck):
    """Undo each transition down: halve, interpolate and add (Simple3D-Former, §3.1.3).

    Args:
        embed_dims, num_levels: Filled in by the task.
        average: Give the mean over the points, for classification.
    """

    def __init__(
        self,
        *,
        embed_dims: Count,
        num_levels: int,
        average: bool = False,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        widths = [embed_dims >> level for level in range(1, num_levels + 1)]
        self.coarse = nn.ModuleList(PointLinear(2 * width, width) for width in widths)
        self.skips = nn.ModuleList(PointLinear(width, width) for width in widths)
        self.out_dims, self.average = embed_dims >> num_levels, average

    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, 1, 1 + L, D) to (B, N, out_dims), or with `average` to (B, out_dims)."""
        x, points = encoded[:, 0, 1:], tokens.levels[-1].points
        finer = reversed(tokens.levels[:-1])
        for level, coarse, skip in zip(finer, self.coarse, self.skips, strict=True):
            x = interpolate(level.points, points, coarse(x)) + skip(level.features)
            points = level.points
        return x.mean(1) if self.average else x
