"""The one ViT trunk."""

from typing import Self

import torch
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count, Limit
from mv3dmae.structures import Tokens

from ..interfaces import Backbone, InitConfig
from ..layers import default_heads, vit_blocks


@MODELS.register_module()
class VisionTransformer(Backbone):
    """A class token, timm's blocks and a final norm (MV3D-MAE, §3.2; Simple3D-Former, §3.1.1).

    Args:
        embed_dims: Width: 192 for tiny, 384 for small, 768 for base.
        depth: Blocks that take 2D weights.
        added_depth: New blocks after those. They start as the identity.
        num_heads: By default one per 64 channels.
        layer_scale: Whether the 2D blocks scale their branches, as DINOv2's do.
        drop_path_rate: Stochastic depth of the last block; it rises linearly from 0.
        norm_eps: LayerNorm's epsilon.
        tap: Also give the tokens after this many blocks, which frozen weights make more general.
            They follow the last block's along the channels, so `out_dims` doubles.
        early_exit: The 2D weights may have more blocks than `depth`, and the rest are left out.
        frozen_stages: From 0, the embeddings and this many blocks do not train.
    """

    new_layers = ("added_blocks",)

    def __init__(
        self,
        *,
        embed_dims: Count = 768,
        depth: int = 12,
        added_depth: int = 0,
        num_heads: int | None = None,
        layer_scale: bool = False,
        drop_path_rate: float = 0.0,
        norm_eps: float = 1e-6,
        tap: int = 0,
        early_exit: bool = False,
        frozen_stages: Limit = -1,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        if not 0 <= tap < max(depth, 1):
            raise InputError(f"tap counts blocks, from 1 to below the depth of {depth}, not {tap}.")
        self.embed_dims, self.tap, self.early_exit = embed_dims, tap, early_exit
        self.out_dims = embed_dims * (2 if tap else 1)
        heads = num_heads or default_heads(embed_dims)
        rates = torch.linspace(0, drop_path_rate, depth + added_depth, device="cpu").tolist()
        self.cls_token = nn.Parameter(torch.randn(1, 1, embed_dims) * 0.02)
        self.blocks = vit_blocks(
            embed_dims, heads, rates[:depth], norm_eps=norm_eps, layer_scale=layer_scale
        )
        self.added_blocks = vit_blocks(embed_dims, heads, rates[depth:], norm_eps=norm_eps)
        for name, weight in self.added_blocks.named_parameters():
            if name.endswith(("attn.proj.weight", "mlp.fc2.weight")):
                nn.init.zeros_(weight)
        self.norm = nn.LayerNorm(embed_dims, eps=norm_eps)
        self.freeze(frozen_stages)

    def freeze(self, stages: int) -> None:
        """Fix the class token and the first `stages` blocks; with all, the last norm too."""
        self.frozen_stages, blocks = stages, [*self.blocks, *self.added_blocks]
        self.frozen = blocks[: max(stages, 0)] + ([self.norm] if stages >= len(blocks) else [])
        self.cls_token.requires_grad_(stages < 0 < self.cls_token.numel())
        for module in self.frozen:
            module.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.frozen:
            module.eval()
        return self

    def forward(self, tokens: Tokens) -> Tensor:
        """Encode each sequence (B, V, L, D) alone, giving (B, V, 1 + L, D), class token first.

        If `tokens.class_only`, the last block works on that token alone, giving (B, V, 1, D).
        """
        x = tokens.features.flatten(0, 1)
        x = torch.cat([self.cls_token.expand(x.shape[0], -1, -1), x], dim=1)
        queries = 1 if tokens.class_only else None
        early = self.blocks(x, part=slice(self.tap))
        x = self.blocks(early, None if self.added_blocks else queries, part=slice(self.tap, None))
        x = self.norm(self.added_blocks(x, queries))
        if self.tap:
            x = torch.cat([x, self.norm(early[:, :queries])], dim=-1)
        return x.unflatten(0, tokens.features.shape[:2])
