"""The one loader for 2D weights, in timm's or transformers' names."""

import math
import re
from collections.abc import Callable, Collection
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from mv3dmae.errors import InputError, first_line
from mv3dmae.fileio.tensors import read_tensors

from .hub import weights_file
from .state import State, load_exactly, new_layer_prefixes, part_of

BLOCKS = "backbone.blocks."
# Applied in order, these take transformers' names to timm's.
TO_TIMM = (
    (r"^(vit|dinov2|dinov2_with_registers|vision_model)\.", ""),
    (r"^embeddings\.register_tokens", "reg_token"),
    (r"^embeddings\.class_embedding", "cls_token"),
    (r"^embeddings\.patch_embedding\.", "patch_embed.proj."),
    (r"^embeddings\.position_embedding\.weight", "pos_embed"),
    (r"^pre_layrnorm\.", "norm_pre."),  # As CLIP spells it.
    (r"^post_layernorm\.", "norm."),
    (r"^encoder\.layers\.", "blocks."),
    (r"layer_norm(\d)", r"norm\1"),
    (r"self_attn\.out_proj", "attn.proj"),
    (r"self_attn\.q_proj", "attn.query"),
    (r"self_attn\.k_proj", "attn.key"),
    (r"self_attn\.v_proj", "attn.value"),
    (r"^decoder\.(decoder_layers|(decoder_)?encoder\.layer)\.", "decoder_blocks."),
    (r"^decoder\.", ""),
    (r"^embeddings\.position_embeddings", "pos_embed"),
    (r"^embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"^embeddings\.", ""),
    (r"^encoder\.layer\.", "blocks."),
    (r"^layernorm\.", "norm."),
    (r"^classifier\.", "head."),
    (r"layernorm_before", "norm1"),
    (r"layernorm_after", "norm2"),
    (r"attention\.attention\.", "attn."),
    (r"attention\.output\.dense", "attn.proj"),
    (r"intermediate\.dense", "mlp.fc1"),
    (r"output\.dense", "mlp.fc2"),
    (r"layer_scale(\d)\.lambda1", r"ls\1.gamma"),
)
TO_OURS = (
    (r"^patch_embed\.proj\.", "tokenizer.patch_embed."),
    (r"^pos_embed$", "tokenizer.pos_embed"),
    (r"^(cls_token$|blocks\.|norm\.)", r"backbone.\1"),
    (r"^mask_token$", "decoder.mask_token"),
    (r"^decoder_", "decoder."),
    (r"^head\.", "imagenet_head."),
)
# A model may do without these parts of a 2D checkpoint, but only as a whole.
OPTIONAL_PARTS = ("tokenizer", "decoder", "imagenet_head")


def load_2d_weights(
    model: nn.Module,
    source: str,
    *,
    skip_parts: Collection[str] = (),
    early_exit: bool = False,
    read: Callable[[str], State] | None = None,
) -> None:
    """Fill a task's tokenizer, trunk and decoder from a 2D checkpoint.

    Position tables are resized to the model's grid. Only what a module lists in its
    `new_layers` may be missing from the checkpoint; any other mismatch is an error.

    Args:
        model: The task.
        source: A Hugging Face Hub name, or a local file or folder.
        skip_parts: Top-level parts that get their weights elsewhere.
        early_exit: Leave out the blocks that the trunk lacks.
        read: Reads the source under the model's names; by default as for a plain ViT.
    """
    new = new_layer_prefixes(model)
    wanted = {
        key: value
        for key, value in model.state_dict().items()
        if not f"{key}.".startswith(new) and part_of(key) not in skip_parts
    }
    if not wanted:
        return
    unused = {*skip_parts, *OPTIONAL_PARTS} - {part_of(key) for key in wanted}
    given = (read or read_2d_weights)(source)
    weights = {k: v for k, v in given.items() if part_of(k) not in unused}
    if early_exit:
        weights = {k: v for k, v in weights.items() if k in wanted or not k.startswith(BLOCKS)}
    load_exactly(model, wanted, weights, source)


def read_timm_weights(source: str) -> State:
    """Read a 2D checkpoint under timm's parameter names."""
    return to_timm_names(_read_file(weights_file(source)))


def to_timm_names(weights: State) -> State:
    """Give weights in transformers' form timm's names and shapes, in float32."""
    weights = _renamed(weights, TO_TIMM)
    for key in [key for key in weights if ".attn.query." in key]:
        trio = [key.replace("query", role) for role in ("query", "key", "value")]
        if all(name in weights for name in trio):
            weights[key.replace("query", "qkv")] = torch.cat([weights.pop(name) for name in trio])
    for key in weights.keys() & {"cls_token", "pos_embed"}:  # CLIP's lack the leading axes.
        weights[key] = weights[key].reshape(1, -1, weights[key].shape[-1])
    # transformers adds a pooler to a bare ViT. It acts after the tokens that are read here.
    return {key: value.float() for key, value in weights.items() if not key.startswith("pooler.")}


def _renamed(weights: State, rules: tuple[tuple[str, str], ...]) -> State:
    renamed = {}
    for key, value in weights.items():
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        renamed[key] = value
    return renamed


def read_2d_weights(source: str) -> State:
    """Read a plain ViT's checkpoint under this package's parameter names."""
    weights = _renamed(read_timm_weights(source), TO_OURS)
    # The class token's position is a constant, so it is folded into the token.
    if (row := _take_class_row(weights, "tokenizer.pos_embed")) is not None:
        weights["backbone.cls_token"] = weights.get("backbone.cls_token", 0) + row
    if (row := _take_class_row(weights, "decoder.pos_embed")) is not None:
        weights["decoder.cls_pos"] = row
    return weights


def _read_file(path: Path) -> State:
    if path.suffix == ".safetensors":
        try:
            return load_file(path)
        except Exception as error:
            raise InputError(f"{path}: cannot be read ({first_line(error)}).") from error
    content = read_tensors(path)
    weights = content.get("model", content.get("state_dict", content))
    if not isinstance(weights, dict) or not all(isinstance(v, Tensor) for v in weights.values()):
        raise InputError(f"{path}: holds no table of named weights.")
    return weights


def _take_class_row(weights: State, key: str) -> Tensor | None:
    """Remove and return the first row of a position table that is one longer than a square."""
    table = weights.get(key)
    if table is None or math.isqrt(table.shape[1]) ** 2 + 1 != table.shape[1]:
        return None
    weights[key] = table[:, 1:]
    return table[:, :1]
