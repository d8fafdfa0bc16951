"""Transformer pieces that several parts share."""

from functools import partial
from typing import Any

import timm.layers
import timm.models.vision_transformer
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mv3dmae.errors import InputError
from mv3dmae.ops.attention import attend

from .linear import Linear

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


class Attention(timm.layers.Attention):
    """timm's self-attention, with this package's linear layers and `attend`."""

    def __init__(self, dim: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(dim, *args, **{**kwargs, "device": "meta"})
        self.qkv, self.proj = Linear(dim, 3 * dim), Linear(dim, dim)

    def forward(self, x: Tensor, queries: int | None = None) -> Tensor:  # type: ignore[override]
        """Map (B, L, D) to the updates of its first `queries` tokens, by default all."""
        query, key, value = self.qkv(x).unflatten(-1, (3, self.num_heads, -1)).unbind(2)
        out = attend(query[:, :queries].transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2))
        return self.proj(out.transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    """timm's MLP, with this package's linear layers."""

    def __init__(self, in_features: int, hidden_features: int, **_: Any) -> None:
        super().__init__()
        self.fc1, self.fc2 = (
            Linear(in_features, hidden_features),
            Linear(hidden_features, in_features),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.fc1(x, gelu=True))


class Block(timm.models.vision_transformer.Block):
    """timm's block, which can leave out the work for tokens that nothing will read."""

    def forward(self, x: Tensor, queries: int | None = None) -> Tensor:  # type: ignore[override]
        x = x[:, :queries] + self.drop_path1(self.ls1(self.attn(self.norm1(x), queries)))
        return x + self.drop_path2(self.ls2(self.mlp(self.norm2(x))))


class BlockStack(nn.Sequential):
    """Blocks in sequence, which can trade time for memory by recomputing their activations."""

    recompute = False

    def forward(self, x: Tensor, *last_arguments: Any, part: slice = slice(None)) -> Tensor:
        """Run a `part` of the blocks; its last one also gets `last_arguments`."""
        blocks = list(self)[part]
        for number, block in enumerate(blocks, 1):
            arguments = (x, *last_arguments) if number == len(blocks) else (x,)
            if self.recompute and torch.is_grad_enabled():
                x = checkpoint(block, *arguments, use_reentrant=False)
            else:
                x = block(*arguments)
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
        mlp_layer=Mlp,
        init_values=1.0 if layer_scale else None,
        norm_layer=partial(nn.LayerNorm, eps=norm_eps),  # type: ignore[arg-type]
    )
    blocks = BlockStack(*(block(drop_path=rate) for rate in drop_paths))
    init_linear_layers(blocks)
    return blocks


class GroupAttention(nn.Module):
    """Attention among a shape's views at one position, at first the identity (MV3D-MAE, §3.2)."""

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
