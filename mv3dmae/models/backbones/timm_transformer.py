"""The trunk for 2D models whose blocks are not a plain ViT's."""

import math
from functools import partial
from typing import Any

import timm
import torch
from timm.layers import resize_rel_pos_bias_table
from timm.models import Beit, Eva
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count, Limit
from mv3dmae.structures import Tokens

from ..layers import BlockStack
from ..state import State
from ..weights_2d import read_timm_weights
from .vision_transformer import VisionTransformer

PREFIX_TOKENS = ("cls_token", "dist_token", "reg_token")


def build_timm_vit(name: str, arguments: dict[str, Any]) -> Any:
    """Build one of timm's architectures with no weights. A stored model's name fetches nothing."""
    if ":" in name or not timm.is_model(name):
        raise InputError(f"timm has no model called {name}; a later timm may.")
    model = timm.models.model_entrypoint(name)(pretrained=False, **arguments)
    if not isinstance(model, timm.models.VisionTransformer | Eva | Beit):
        raise InputError(
            f"{name} is a {type(model).__name__}, not a ViT (VisionTransformer, Eva or Beit)."
        )
    if [part for part, _ in model.patch_embed.named_parameters() if not part.startswith("proj.")]:
        raise InputError(f"{name} has more than one layer in its patch embedding.")
    return model


@MODELS.register_module()
class TimmTransformer(VisionTransformer):
    """timm's own blocks: with registers, rotary or relative positions, or no class token.

    A task chooses this trunk, and fills these arguments in, when `pretrained` needs it. The output
    has no registers. Without a class token, the mean of the patches stands in its place.

    Args:
        timm_name, timm_args: The architecture, and changes to it.
        grid_size: Patches along the side of a view; None for tokens that come from no image, which
            get no rotary or relative positions.
        depth, drop_path_rate, frozen_stages, tap, trunk: As for `VisionTransformer`.
        norm_eps: By default the architecture's own.
    """

    def __init__(
        self,
        *,
        timm_name: str,
        timm_args: dict[str, Any] | None = None,
        grid_size: Count | None = None,
        depth: int = 12,
        drop_path_rate: float = 0.0,
        norm_eps: float | None = None,
        tap: int = 0,
        frozen_stages: Limit = -1,
        **trunk: Any,
    ) -> None:
        super().__init__(depth=0, **trunk)
        if not 0 <= tap < depth:
            raise InputError(f"tap counts blocks, from 1 to below the depth of {depth}, not {tap}.")
        self.tap, self.out_dims = tap, self.embed_dims * (2 if tap else 1)
        arguments = {**(timm_args or {}), "drop_path_rate": drop_path_rate, "num_classes": 0}
        with torch.device("meta"):
            outline = build_timm_vit(timm_name, arguments)
        if grid_size:
            arguments["img_size"] = grid_size * outline.patch_embed.patch_size[0]
        elif isinstance(outline, Beit):
            arguments.update(use_rel_pos_bias=False, use_shared_rel_pos_bias=False)
        vit = build_timm_vit(timm_name, arguments)
        parts, own = dict(vit.named_children()), dict(vit.named_parameters(recurse=False))

        self.grid_size, self.is_beit = grid_size, isinstance(vit, Beit)
        self.has_class_token = "cls_token" in own
        prefix = [own[name].detach() for name in PREFIX_TOKENS if name in own]
        self.cls_token = nn.Parameter(torch.cat([self.cls_token.detach()[:, :0], *prefix], dim=1))
        self.norm_pre, self.norm = parts.get("norm_pre", nn.Identity()), vit.norm
        self.blocks = BlockStack(*vit.blocks[:depth])
        self.rope = parts.get("rope") if grid_size else None
        self.rel_pos_bias = parts.get("rel_pos_bias")
        for layer in self.modules():
            if norm_eps and isinstance(layer, nn.LayerNorm):
                layer.eps = norm_eps
        self.freeze(frozen_stages)

    def freeze(self, stages: int) -> None:
        super().freeze(stages)
        for name, weight in self.named_parameters():
            if stages >= 0 and name.startswith(("norm_pre.", "rope.", "rel_pos_bias.")):
                weight.requires_grad_(False)

    def forward(self, tokens: Tokens) -> Tensor:
        """Encode each sequence (B, V, L, D) alone, giving (B, V, 1 + L, D)."""
        patches = tokens.features.flatten(0, 1)
        x = torch.cat([self.cls_token.expand(patches.shape[0], -1, -1), patches], dim=1)
        x, outputs = self.norm_pre(x), []
        for number, (block, options) in enumerate(
            zip(self.blocks, self._positions(tokens), strict=False)
        ):
            if number == self.tap > 0:
                outputs.append(x)
            run = partial(block, **options)
            recomputes = self.blocks.recompute and torch.is_grad_enabled()
            x = checkpoint(run, x, use_reentrant=False) if recomputes else run(x)
        x = torch.cat([self.norm(output) for output in (self.added_blocks(x), *outputs)], dim=-1)
        patches = x[:, self.cls_token.shape[1] :]
        first = x[:, :1] if self.has_class_token else patches.mean(1, keepdim=True)
        return torch.cat([first, patches], dim=1).unflatten(0, tokens.features.shape[:2])

    def _positions(self, tokens: Tokens) -> list[dict[str, Tensor]]:
        """Return each block's arguments for rotary or relative positions."""
        whole = self.grid_size is None or tokens.features.shape[2] == self.grid_size**2
        if self.is_beit and not whole:
            raise InputError("BEiT's relative positions need every patch of a view, at one size.")
        if self.rel_pos_bias is not None:
            return [{"shared_rel_pos_bias": self.rel_pos_bias()}] * len(self.blocks)
        if self.rope is None or tokens.views is None:
            return [{}] * len(self.blocks)
        rope: Any = self.rope
        table = rope.get_embed(shape=[self.grid_size] * 2)  # (L, C), or (blocks, heads, L, C).
        places = tokens.positions.flatten(0, 1)
        if table.ndim == 2:
            return [{"rope": table[places][:, None]}] * len(self.blocks)
        return [{"rope": of_block[:, places].transpose(0, 1)} for of_block in table]

    def read_2d_weights(self, source: str) -> State:
        """Read a checkpoint under a task's parameter names."""
        given = read_timm_weights(source)
        patch_weight = given["patch_embed.proj.weight"]
        empty = torch.zeros(1, 0, self.embed_dims)
        prefix = torch.cat([empty, *(given[n] for n in PREFIX_TOKENS if n in given)], dim=1)
        table = given.get("pos_embed", torch.zeros(1, 1, self.embed_dims))
        # The positions of the leading tokens are constants, so they are folded into those.
        rows = next(n for n in (0, 1, prefix.shape[1]) if _is_square(table.shape[1] - n))
        prefix[:, :rows] += table[:, :rows]
        state = {
            "tokenizer.patch_embed.weight": patch_weight,
            "tokenizer.patch_embed.bias": given.get(
                "patch_embed.proj.bias", patch_weight.new_zeros(len(patch_weight))
            ),
            "tokenizer.pos_embed": table[:, rows:],
            "backbone.cls_token": prefix,
        }
        for key, own in self.state_dict().items():
            if key != "cls_token" and key in given:
                state[f"backbone.{key}"] = self._resized(key, given[key], own)
        return state

    def _resized(self, key: str, weight: Tensor, like: Tensor) -> Tensor:
        if not key.endswith("relative_position_bias_table") or weight.shape == like.shape:
            return weight
        window: Any = (self.grid_size,) * 2
        return resize_rel_pos_bias_table(weight, window, tuple(like.shape))


def _is_square(number: int) -> bool:
    return math.isqrt(number) ** 2 == number
