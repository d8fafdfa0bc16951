"""A neck takes the trunk's output and the tokens, and says how long its feature is."""

import math

import torch.nn.functional as F
from torch import Tensor

from mv3dmae.models import Neck
from mv3dmae.registry import MODELS
from mv3dmae.structures import Tokens


@MODELS.register_module()
class CellReadout(Neck):
    """Average the patches within each cell of a coarse grid, which keeps their rough places.

    Args:
        embed_dims, num_views: Filled in by the task, because the signature names them.
        cells: Side of the grid.
    """

    def __init__(self, *, embed_dims: int, num_views: int, cells: int = 2) -> None:
        super().__init__()
        self.cells, self.out_dims = cells, num_views * cells**2 * embed_dims

    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, V, 1 + L, D) to (B, out_dims)."""
        patches = encoded[:, :, 1:].transpose(2, 3).flatten(1, 2)
        maps = patches.unflatten(2, (math.isqrt(patches.shape[2]), -1))
        return F.adaptive_avg_pool2d(maps, self.cells).flatten(1)
