"""The read-out for frozen trunks: pooled patches, beside a feature of the points themselves."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..interfaces import InitConfig, Neck
from .local_geometry import LocalGeometry
from .view_readout import pool_patches, pool_views


@MODELS.register_module()
class PatchReadout(Neck):
    """Take the mean and the maximum of each view's foreground patches, and no class token.

    Args:
        embed_dims, num_views, rings, group_sizes: Filled in by the task.
        mode: How the views are joined: `concat`, `rings` or `mean`, as in `ViewReadout`, or
            `groups`, which averages within each of the renderer's groups and joins those.
        geometry: The share of the feature, at its end, that `LocalGeometry` gives. For tokens
            that come from no points, as a photo's, that share is NaN.
    """

    joins_views = True
    suits_frozen = True

    def __init__(
        self,
        *,
        embed_dims: Count,
        num_views: int,
        rings: Sequence[int] | None = None,
        group_sizes: Sequence[int] | None = None,
        mode: Literal["concat", "mean", "rings", "groups"] = "rings",
        geometry: float = 0.3,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("read-out mode", mode, ("concat", "mean", "rings", "groups"))
        if not 0 <= geometry <= 0.9:
            raise InputError(f"geometry is a share of the feature, from 0 to 0.9, not {geometry}.")
        self.mode, self.rings = mode, rings or (1,) * num_views
        self.group_sizes = list(group_sizes or [num_views])
        slots = {"mean": 1, "groups": len(self.group_sizes)}.get(mode, num_views)
        view_dims = 2 * embed_dims * slots
        extra_dims = 2 * round(view_dims * geometry / (1 - geometry) / 2)
        self.geometry = LocalGeometry(extra_dims) if extra_dims else None
        self.out_dims = view_dims + extra_dims

    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, V, 1 + L, D) to (B, out_dims)."""
        views = torch.cat([pool_patches(encoded, tokens, pool) for pool in ("mean", "max")], dim=2)
        features = self._join(views)
        if self.geometry is None:
            return features
        if tokens.points is None:
            return nn.functional.pad(features, (0, self.geometry.out_dims), value=torch.nan)
        return torch.cat([features, self.geometry(tokens.points)], dim=1)

    def _join(self, views: Tensor) -> Tensor:
        """Map (B, V, D) to (B, F)."""
        if self.mode != "groups":
            return pool_views(views, self.mode, self.rings)
        if views.shape[1] == len(self.group_sizes):  # One view of each, as when they are sampled.
            return views.flatten(1)
        return torch.cat([group.mean(1) for group in views.split(self.group_sizes, 1)], dim=1)
