"""A tokenizer that reads a cloud as its density on three axis-aligned planes."""

from typing import Any

import torch
from torch import Tensor, nn

from mv3dmae.models import Tokenizer
from mv3dmae.registry import MODELS
from mv3dmae.structures import Tokens


@MODELS.register_module()
class TriplaneTokenizer(Tokenizer):
    """Soft-bin points onto the xy, xz and zy planes, and make each plane a sequence of patches.

    Args:
        embed_dims: Filled in by the task, because the signature names it.
        resolution: Bins along each side of a plane.
        patch_size: Bins along each side of a patch.
    """

    num_views = 3

    def __init__(self, *, embed_dims: int, resolution: int = 16, patch_size: int = 4) -> None:
        super().__init__()
        if resolution % patch_size:
            raise ValueError(f"patch_size {patch_size} must divide resolution {resolution}")
        self.resolution, self.patch_size = resolution, patch_size
        self.side = resolution // patch_size
        self.embed = nn.Linear(patch_size**2, embed_dims)
        self.places = nn.Parameter(0.02 * torch.randn(self.num_views, self.side**2, embed_dims))

    def planes(self, points: Tensor) -> Tensor:
        """Map (B, N, 3) points at unit radius to (B, 3, R, R) densities in [0, 1]."""
        bins = torch.arange(self.resolution, device=points.device)
        place = (points[..., None] + 1) / 2 * (self.resolution - 1)
        # Each coordinate is shared between its two nearest bins: (B, N, R) for each axis.
        x, y, z = (1 - (place - bins).abs()).clamp(min=0).unbind(2)
        counts = torch.stack([a.transpose(1, 2) @ b for a, b in ((y, x), (z, x), (y, z))], 1)
        # In units of an even spread, so that the number of points does not matter.
        return torch.tanh(counts * self.resolution**2 / points.shape[1])

    def forward(self, inputs: dict[str, Any]) -> Tokens:
        """Map `inputs["points"]`, (B, N, 3), to three sequences of L tokens: (B, 3, L, D)."""
        cut = (self.side, self.patch_size)
        grid = self.planes(inputs["points"]).reshape(-1, self.num_views, *cut, *cut)
        patches = grid.transpose(3, 4).flatten(4).flatten(2, 3)
        positions = torch.arange(self.side**2, device=patches.device)
        return Tokens(
            self.embed(patches) + self.places,
            positions.expand(patches.shape[0], self.num_views, -1),
            patches.amax(3) > 0,
        )
