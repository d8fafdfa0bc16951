"""Mv-Swin: depth views to one shape code, without camera poses."""

import math
from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.registry import MODELS, Count

from ..images import to_windows
from ..interfaces import InitConfig, ShapeEncoder
from ..layers import BlockStack
from .window_attention import SwinBlock, WindowAttention

STRIDES = (4, 2, 2)


class PatchMerging(nn.Module):
    """Map (B, V, H, W, C) to (B, V, H / stride, W / stride, out_dims)."""

    def __init__(self, in_dims: int, out_dims: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.linear = nn.Linear(in_dims * stride**2, out_dims)

    def forward(self, x: Tensor) -> Tensor:
        merged = self.linear(to_windows(x, self.stride).flatten(-2))
        # Residual sums stay in float32 under autocast.
        return merged.float().unflatten(2, (x.shape[2] // self.stride, -1))


@MODELS.register_module()
class MvSwin(ShapeEncoder):
    """Three Swin stages with attention across views, and a fusion (MV3D-MAE, §3.3 and A.4).

    Args:
        image_size, num_views: Filled in by the task.
        embed_dims: Width of the first stage; each later one doubles it.
        depths, num_heads: Swin blocks and heads in each stage.
        head_dims: Width of a head.
        window_size: Each stage uses the largest window up to this that tiles its grid.
        out_dims: Length of the shape code.
        view_attention: `mv` is the paper's Mv-attention; `self` and `none` are its ablations.
    """

    def __init__(
        self,
        *,
        image_size: Count,
        num_views: int,
        embed_dims: Count = 56,
        depths: Sequence[int] = (2, 2, 6),
        num_heads: Sequence[int] = (3, 4, 12),
        head_dims: int = 16,
        window_size: Count = 14,
        out_dims: int = 1024,
        view_attention: Literal["mv", "self", "none"] = "mv",
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("view_attention", view_attention, ("mv", "self", "none"))
        if image_size % math.prod(STRIDES):
            raise InputError(f"Mv-Swin needs an image_size that 16 divides, not {image_size}.")
        self.out_dims = out_dims
        self.blocks = BlockStack()
        in_dims, grid = 1, image_size
        for stage, (stride, depth, heads) in enumerate(
            zip(STRIDES, depths, num_heads, strict=True)
        ):
            dims, grid = embed_dims * 2**stage, grid // stride
            window = max(side for side in range(1, window_size + 1) if grid % side == 0)
            self.blocks.append(PatchMerging(in_dims, dims, stride))
            if view_attention != "none":
                shared = view_attention == "mv"
                self.blocks.append(
                    WindowAttention(dims, heads, head_dims, window, shared_query=shared)
                )
            for block in range(depth):
                shift = window // 2 if block % 2 and window < grid else 0
                self.blocks.append(
                    SwinBlock(dims, heads, head_dims, grid_size=grid, window=window, shift=shift)
                )
            in_dims = dims
        self.norm = nn.LayerNorm(in_dims)
        self.fusion = nn.Linear(num_views * in_dims, out_dims)

    def forward(self, views: Tensor) -> Tensor:
        """Map depth images (B, V, H, W) to codes (B, out_dims)."""
        return self.fusion(self.norm(self.blocks(views[..., None])).mean((2, 3)).flatten(1))
