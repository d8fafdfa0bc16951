"""The windowed attention layers of Mv-Swin. Feature maps are (B, V, H, W, C) throughout."""

import torch
from timm.layers import Mlp
from timm.models.swin_transformer import get_relative_position_index
from torch import Tensor, nn

from mv3dmae.ops import max_over
from mv3dmae.ops.attention import attend

from ..images import from_windows, to_windows


class WindowAttention(nn.Module):
    """Pre-norm, residual attention inside the windows of each view.

    Args:
        dims: Width of the feature map.
        num_heads, head_dims: Their product is the inner width, whatever `dims` is.
        window: Side of a window.
        shared_query: Give every view the element-wise maximum of all views' queries, which
            makes this Mv-attention.
    """

    def __init__(
        self, dims: int, num_heads: int, head_dims: int, window: int, *, shared_query: bool = False
    ) -> None:
        super().__init__()
        self.num_heads, self.window, self.shared_query = num_heads, window, shared_query
        self.norm = nn.LayerNorm(dims)
        self.qkv = nn.Linear(dims, 3 * num_heads * head_dims, bias=False)
        self.proj = nn.Linear(num_heads * head_dims, dims)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        """Attend, adding `bias` (windows or 1, window ** 2, window ** 2) to every head's scores."""
        qkv = self.qkv(to_windows(self.norm(x), self.window))
        query, key, value = qkv.unflatten(-1, (3, self.num_heads, -1)).unbind(-3)
        if self.shared_query:
            query = max_over(query, 1, keepdim=True).expand_as(key)
        query, key, value = (t.flatten(0, 2).transpose(1, 2) for t in (query, key, value))
        out = attend(query, key, value, bias)
        out = self.proj(out.transpose(1, 2).flatten(2)).unflatten(0, qkv.shape[:3])
        return x + from_windows(out, self.window)


class SwinBlock(nn.Module):
    """Window attention with one relative-position table for all heads, then an MLP."""

    relative_index: Tensor
    wrap_mask: Tensor

    def __init__(
        self, dims: int, num_heads: int, head_dims: int, *, grid_size: int, window: int, shift: int
    ) -> None:
        super().__init__()
        self.shift = shift
        self.attn = WindowAttention(dims, num_heads, head_dims, window)
        self.relative_bias = nn.Parameter(torch.randn((2 * window - 1) ** 2))
        self.norm = nn.LayerNorm(dims)
        self.mlp = Mlp(dims, 4 * dims)
        index = get_relative_position_index(window, window)
        self.register_buffer("relative_index", index, persistent=False)
        self.register_buffer("wrap_mask", _wrap_mask(grid_size, window, shift), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        # index_select, unlike indexing, sums its gradient in a fixed order on a CPU.
        bias = self.relative_bias.index_select(0, self.relative_index.flatten())
        bias = bias.view_as(self.relative_index) + self.wrap_mask
        if self.shift:
            x = self.attn(x.roll((-self.shift, -self.shift), (2, 3)), bias)
            x = x.roll((self.shift, self.shift), (2, 3))
        else:
            x = self.attn(x, bias)
        return x + self.mlp(self.norm(x))


def _wrap_mask(grid_size: int, window: int, shift: int) -> Tensor:
    """Scores that keep apart the cells which only the cyclic shift made neighbours."""
    if not shift:
        return torch.zeros(1, 1, 1)
    wrapped = (torch.arange(grid_size) >= grid_size - shift).long()
    regions = to_windows((2 * wrapped[:, None] + wrapped)[..., None], window)
    return torch.where(regions == regions.transpose(1, 2), 0.0, -torch.inf)
