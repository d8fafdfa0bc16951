"""Transformer pieces that several parts share."""

from functools import partial

import timm.layers
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mv3dmae.errors import InputError

# MAE's, DeiT's and DINOv2's encoders all have heads of this width.
HEAD_DIMS = 64


def default_heads(embed_dims: int) -> int:
    return max(1, embed_dims // HEAD_DIMS)


def init_linear_layers(module: nn.Module) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    """Scaled dot-product attention on (B, heads, L, d), by the faster route for the hardware."""
    if query.device.type != "cpu" or query.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(query, key, value, attn_mask=bias)
    # On short sequences torch's fused bfloat16 CPU kernel is 2 to 10 times slower than this.
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    return (scores if bias is None else scores + bias).softmax(-1) @ value


class Attention(timm.layers.Attention):
    """timm's self-attention, routed through `attend`."""

    def forward(
        self, x: Tensor, attn_mask: Tensor | None = None, is_causal: bool = False
    ) -> Tensor:
        query, key, value = self.qkv(x).unflatten(-1, (3, self.num_heads, -1)).unbind(2)
        out = attend(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), attn_mask)
        return self.proj(out.transpose(1, 2).flatten(2))


class BlockStack(nn.Sequential):
    """Blocks in sequence, which can trade time for memory by recomputing their activations."""

    recompute = False

    def forward(self, x: Tensor) -> Tensor:
        for block in self:
            if self.recompute and torch.is_grad_enabled():
                x = checkpoint(block, x, use_reentrant=False)
            else:
                x = block(x)
        return x


def vit_blocks(
    embed_dims: int,
    num_heads: int,
    drop_paths: list[float],
    *,
    norm_eps: float,
    layer_scale: bool = False,
) -> BlockStack:
    """Build one of timm's ViT blocks for each drop-path rate."""
    if num_heads < 1 or embed_dims % num_heads:
        raise InputError(f"num_heads {num_heads} does not divide embed_dims {embed_dims}.")
    block = partial(
        Block,
        embed_dims,
        num_heads,
        qkv_bias=True,
        attn_layer=Attention,
        init_values=1.0 if layer_scale else None,
        norm_layer=partial(nn.LayerNorm, eps=norm_eps),  # type: ignore[arg-type]
    )
    blocks = BlockStack(*(block(drop_path=rate) for rate in drop_paths))
    init_linear_layers(blocks)
    return blocks


class GroupAttention(nn.Module):
    """Attention among the views of one shape at one token position. Starts as the identity."""

    def __init__(self, embed_dims: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(embed_dims, eps=1e-6)
        self.attn = Attention(embed_dims, default_heads(embed_dims), qkv_bias=True)
        init_linear_layers(self)
        nn.init.zeros_(self.attn.proj.weight)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, V, L, D) to the same shape."""
        groups = x.transpose(1, 2)
        update = self.attn(self.norm(groups).flatten(0, 1))
        return x + update.view(groups.shape).transpose(1, 2)
