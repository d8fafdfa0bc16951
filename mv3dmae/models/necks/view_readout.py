"""From the encoded views of a shape to one feature vector."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.ops import max_over
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..interfaces import InitConfig, Neck
from ..layers import GroupAttention
from ..renderers.depth_renderer import RING_SIZES


@MODELS.register_module()
class ViewReadout(Neck):
    """Pool over views (MV3D-MAE, A.7). Of one sequence of tokens, `max` is the class token.

    Args:
        embed_dims, num_views, rings: Filled in by the task.
        mode: `max` takes the paper's maximum over the class tokens. `concat` joins each view's
            class token and mean foreground patch in view order, so it suits aligned shapes.
            `mean` averages those over the views. `rings` moves each halfway to the mean of the
            cameras a quarter turn apart, for shapes that are aligned only up to such turns.
        pool: `max` has `concat` take the maximum of the foreground patches, not their mean.
        group_attention: Let the class tokens attend to one another first, as the paper does
            when fine-tuning.
    """

    joins_views = True

    def __init__(
        self,
        *,
        embed_dims: Count,
        num_views: int = 1,
        rings: Sequence[int] | None = None,
        mode: Literal["max", "concat", "mean", "rings"] = "max",
        pool: Literal["mean", "max"] = "mean",
        group_attention: bool = False,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("read-out mode", mode, ("max", "concat", "mean", "rings"))
        check_choice("pool", pool, ("mean", "max"))
        self.mode, self.pool, self.class_only = mode, pool, mode == "max"
        self.rings = rings or (RING_SIZES if num_views == sum(RING_SIZES) else (1,) * num_views)
        self.out_dims = embed_dims * {"max": 1, "mean": 2}.get(mode, 2 * num_views)
        self.group_attention = GroupAttention(embed_dims) if group_attention else nn.Identity()

    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, V, 1 + L, D) to (B, out_dims)."""
        class_tokens = self.group_attention(encoded[:, :, :1])[:, :, 0]
        if self.mode == "max":
            return max_over(class_tokens, 1)
        views = torch.cat([class_tokens, pool_patches(encoded, tokens, self.pool)], dim=-1)
        return pool_views(views, self.mode, self.rings)


def pool_patches(encoded: Tensor, tokens: Tokens, pool: str) -> Tensor:
    """Take the `mean` or `max` (B, V, D) of the foreground patches of (B, V, 1 + L, D)."""
    foreground = tokens.foreground[..., None]
    if pool == "max":
        peaks = max_over(encoded[:, :, 1:].masked_fill(~foreground, -torch.inf), 2)
        return peaks.where(foreground.any(2), 0.0)
    return (encoded[:, :, 1:] * foreground).sum(2) / foreground.sum(2).clamp_min(1)


def pool_views(views: Tensor, mode: str, rings: Sequence[int]) -> Tensor:
    """Join (B, V, D) into (B, D) for `mean`, else into (B, V * D)."""
    if mode != "mean" and views.shape[1] != sum(rings):
        raise InputError(f"The read-out '{mode}' needs every view; turn sample_views off.")
    if mode == "rings":
        runs = views.split(list(rings), dim=1)
        views = torch.cat([(ring + ring.mean(1, keepdim=True)) / 2 for ring in runs], dim=1)
    return views.mean(1) if mode == "mean" else views.flatten(1)
