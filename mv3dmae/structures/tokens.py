"""What every tokenizer returns, so that the trunk knows no modality."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor


class PointLevel(NamedTuple):
    """Points (B, N, 3) and their features (B, N, C) at one resolution."""

    points: Tensor
    features: Tensor


@dataclass(frozen=True)
class Tokens:
    """B shapes, each as V sequences (views) of L tokens that the trunk reads separately.

    Attributes:
        features: (B, V, L, D), position embeddings included.
        positions: (B, V, L), each token's index in its view's row-major grid.
        foreground: (B, V, L), true where a token covers part of the shape.
        views: (B, V, H, W) or (B, V, 3, H, W), the images that the tokens were cut from, if any.
        point_pixels: (B, V, N, 2), each point's row and column in each view, if asked for.
        point_depths: (B, V, N), its nearness there, from 0 to 1 like the views' pixels.
        point_weights: (B, V, N), in its place: how well each view sees it, and 0 for not at all.
        levels: For point tokens, every resolution from the input's to their own.
        class_only: Only the class token's encoding will be read.
        points: (B, N, 3), the clouds that the views show.
    """

    features: Tensor
    positions: Tensor
    foreground: Tensor
    views: Tensor | None = None
    point_pixels: Tensor | None = None
    point_depths: Tensor | None = None
    levels: tuple[PointLevel, ...] = ()
    class_only: bool = False
    points: Tensor | None = None
    point_weights: Tensor | None = None

    @classmethod
    def single(
        cls, features: Tensor, foreground: Tensor | None = None, levels: tuple[PointLevel, ...] = ()
    ) -> "Tokens":
        """Make one sequence a shape of features (B, L, D), by default all foreground (B, L)."""
        positions = torch.arange(features.shape[1], device=features.device).expand(
            features.shape[:2]
        )
        if foreground is None:
            foreground = torch.ones_like(positions, dtype=torch.bool)
        return cls(features[:, None], positions[:, None], foreground[:, None], levels=levels)

    def select(self, index: Tensor) -> "Tokens":
        """Keep the tokens at `index` (B, V, K) of each sequence."""
        per_channel = index[..., None].expand(-1, -1, -1, self.features.shape[-1])
        return replace(
            self,
            features=self.features.gather(2, per_channel),
            positions=self.positions.gather(2, index),
            foreground=self.foreground.gather(2, index),
        )
