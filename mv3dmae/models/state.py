"""Strict loading of weights into a model."""

import math
from typing import Protocol, runtime_checkable

import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from mv3dmae.errors import InputError

from .images import sincos_positions

State = dict[str, Tensor]
MAX_LISTED_KEYS = 20


@runtime_checkable
class HasNewLayers(Protocol):
    """A task or a part."""

    new_layers: tuple[str, ...]


def part_of(key: str) -> str:
    """Name the top-level part of a task that holds a weight, such as `backbone`."""
    return key.partition(".")[0]


def new_layer_prefixes(model: nn.Module) -> tuple[str, ...]:
    """Return how the names start of all weights that have no counterpart in a 2D model."""
    return tuple(
        f"{path}.{layer}.".lstrip(".")
        for path, module in model.named_modules()
        if isinstance(module, HasNewLayers)
        for layer in module.new_layers
    )


def load_exactly(model: nn.Module, wanted: State, given: State, source: object) -> None:
    """Load `given` in place of `wanted`, which is all or some of the model's state.

    Position tables are resized to the model's grid. Any other difference in names or shapes is
    an `InputError` that lists the keys.
    """
    given = {
        key: _resize_positions(value, wanted[key])
        if key.endswith(".pos_embed") and key in wanted
        else value
        for key, value in given.items()
    }
    problems = {
        "missing": [key for key in wanted if key not in given],
        "unexpected": [key for key in given if key not in wanted],
        "of another shape": [
            f"{key} {list(given[key].shape)} for {list(value.shape)}"
            for key, value in wanted.items()
            if key in given and given[key].shape != value.shape
        ],
    }
    lists = [f"{len(keys)} {kind}: {_abridge(keys)}" for kind, keys in problems.items() if keys]
    if lists:
        raise InputError(f"The weights in {source} do not fit the model. {'; '.join(lists)}.")
    model.load_state_dict(given, strict=False)


def _resize_positions(table: Tensor, like: Tensor) -> Tensor:
    """Resample a square grid of positions (1, L, D) to the length of `like`."""
    old_side = math.isqrt(table.shape[1]) if table.ndim == 3 else 0
    if table.shape[:2] != (1, old_side**2):
        return table  # Not a grid; the comparison of shapes reports it.
    side = math.isqrt(like.shape[1])
    dims = table.shape[2]
    if side < old_side and dims % 4 == 0:
        fixed = sincos_positions(old_side, dims)
        # Shrinking would blur away the short waves by which MAE tells neighbours apart.
        if torch.allclose(table.float().cpu(), fixed, atol=1e-4):
            return sincos_positions(side, dims)
    return resample_abs_pos_embed(table, [side, side], [old_side, old_side], num_prefix_tokens=0)


def _abridge(keys: list[str]) -> str:
    rest = len(keys) - MAX_LISTED_KEYS
    return ", ".join(keys[:MAX_LISTED_KEYS]) + (f" and {rest} more" if rest > 0 else "")
