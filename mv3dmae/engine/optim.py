"""Parameter groups and the learning-rate schedule."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.optim import (
    AmpOptimWrapper,
    DefaultOptimWrapperConstructor,
    OptimWrapper,
    _ParamScheduler,
)
from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.models.state import new_layer_prefixes, part_of
from mv3dmae.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, PARAM_SCHEDULERS, type_of

NO_DECAY = ("cls_token", "mask_token", "pos_embed")


@OPTIM_WRAPPERS.register_module()
class QueuedOptimWrapper(OptimWrapper):
    """Leaves the gradient's norm on its device, in `scalars`; mmengine's waits to read it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scalars: dict[str, Tensor] = {}

    def _clip_grad(self) -> None:
        weights = [p for group in self.optimizer.param_groups for p in group["params"]]
        if (norm := self.clip_func(weights, **self.clip_grad_kwargs)) is not None:
            self.scalars = {self.grad_name: norm}


class CpuAmpOptimWrapper(QueuedOptimWrapper):
    """`AmpOptimWrapper` on a CPU, where the half precision is bfloat16 and needs no loss scale."""

    def __init__(
        self, *, loss_scale: Any = None, dtype: Any = None, use_fsdp: bool = False, **wrapper: Any
    ) -> None:
        super().__init__(**wrapper)
        self.mixes = not str(dtype).endswith(("float32", "float64"))

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast("cpu", torch.bfloat16, self.mixes):
            yield


def wrapper_for_device(config: dict[str, Any], scope: str) -> dict[str, Any]:
    """Put this package's subclass in the place of one of mmengine's optimiser wrappers."""
    kind = type_of({"type": "OptimWrapper", **config}, OPTIM_WRAPPERS, scope)
    if kind is OptimWrapper:
        return dict(config) | {"type": QueuedOptimWrapper}
    if kind is AmpOptimWrapper and not torch.cuda.is_available():
        return dict(config) | {"type": CpuAmpOptimWrapper}
    return config


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class LayerDecayConstructor(DefaultOptimWrapperConstructor):
    """Groups for a ViT: no weight decay on norms, biases, tokens or positions.

    `paramwise_cfg` takes `layer_decay`, the factor by which the rate falls with each block from
    the trunk's top down to the tokenizer, and `lr_mult`, a factor for each named top-level
    part. `decay_all=True` spares nothing from weight decay.

    With `spare_new_layers=True`, layer decay only protects 2D weights. A layer that has none, such
    as group attention or an added block, takes the full rate and changes no other layer's.

    mmengine's own options, such as `custom_keys`, apply on top: a rate is multiplied by theirs, and
    a weight decay that they state is kept.
    """

    OPTIONS = ("layer_decay", "lr_mult", "decay_all", "spare_new_layers")

    def __init__(
        self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: dict[str, Any] | None = None
    ) -> None:
        # With nothing here, mmengine would skip `add_params`.
        super().__init__(optim_wrapper_cfg, {"layer_decay": 1.0, **(paramwise_cfg or {})})

    def add_params(
        self, params: list[dict[str, Any]], module: nn.Module, *args: Any, **kwargs: Any
    ) -> None:
        factors = self.paramwise_cfg.get("lr_mult", {})
        for part in factors:
            check_choice("part in lr_mult", part, dict(module.named_children()))
        trainable = {name: p for name, p in module.named_parameters() if p.requires_grad}
        spared = new_layer_prefixes(module) if self.paramwise_cfg.get("spare_new_layers") else ()
        decayed = dict.fromkeys(name for name in trainable if not f"{name}.".startswith(spared))
        blocks = list(dict.fromkeys(filter(None, map(_block_of, decayed))))
        stock = self._stock_settings(module)
        groups = defaultdict(list)
        for name, parameter in trainable.items():
            if name not in decayed:
                below_top = 0
            elif block := _block_of(name):
                below_top = len(blocks) - blocks.index(block)
            else:
                is_input = name.startswith(("tokenizer.", "backbone.cls_token"))
                below_top = len(blocks) + 1 if is_input else 0
            factor = self.paramwise_cfg["layer_decay"] ** below_top * factors.get(part_of(name), 1)
            decays = parameter.ndim > 1 and not name.endswith(NO_DECAY)
            own = {} if decays or self.paramwise_cfg.get("decay_all") else {"weight_decay": 0.0}
            settings = {"lr": self.base_lr, **own, **stock.get(parameter, {})}
            groups[factor, json.dumps(settings)].append(parameter)
        for (factor, key), members in groups.items():
            settings = json.loads(key)
            params.append({**settings, "params": members, "lr": settings["lr"] * factor})

    def _stock_settings(self, module: nn.Module) -> dict[Tensor, dict[str, Any]]:
        """Return what mmengine's options change for each parameter."""
        if not self.paramwise_cfg.keys() - set(self.OPTIONS):
            return {}
        # mmengine gives every custom key a weight decay. NaN marks those that did not ask for one.
        unasked = {} if self.base_wd is None else {"decay_mult": math.nan}
        custom = self.paramwise_cfg.get("custom_keys", {})
        options = {**self.paramwise_cfg, "custom_keys": {k: unasked | v for k, v in custom.items()}}
        groups: list[dict[str, Any]] = []
        # Not `super()`, whose recursion would come back here.
        stock = DefaultOptimWrapperConstructor({"optimizer": self.optimizer_cfg}, options)
        stock.add_params(groups, module)
        return {
            group.pop("params")[0]: {k: v for k, v in group.items() if not _is_nan(v)}
            for group in groups
        }


def idle_options(config: dict[str, Any], scope: str) -> list[str]:
    """List the layer-decay options of a wrapper whose constructor, mmengine's, passes them over."""
    constructor = {"type": config.get("constructor", DefaultOptimWrapperConstructor)}
    if type_of(constructor, OPTIM_WRAPPER_CONSTRUCTORS, scope) is DefaultOptimWrapperConstructor:
        return [
            key for key in config.get("paramwise_cfg") or () if key in LayerDecayConstructor.OPTIONS
        ]
    return []


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _block_of(name: str) -> str | None:
    match = re.match(r"backbone\.(added_)?blocks\.\d+", name)
    return match[0] if match else None


@PARAM_SCHEDULERS.register_module()
class WarmupCosineLR(_ParamScheduler):
    """A linear warm-up, then a cosine down to 0, both stretched to the length of the run.

    Args:
        optimizer, end: Filled in by the runner.
        warmup: Share of the run that warms up.
        by_epoch: False changes the rate at every step.
    """

    def __init__(
        self, optimizer: Any, *, end: int, by_epoch: bool = True, warmup: float = 0.05
    ) -> None:
        if not 0 <= warmup < 1:
            raise InputError(f"warmup is a share of the run, from 0 to below 1, not {warmup}.")
        self.warmup_steps = int(warmup * end)
        super().__init__(optimizer, "lr", end=end, by_epoch=by_epoch)

    def _get_value(self) -> list[float]:
        if self.last_step < self.warmup_steps:
            factor = (self.last_step + 1) / (self.warmup_steps + 1)
        else:
            progress = (self.last_step - self.warmup_steps) / (self.end - self.warmup_steps)
            factor = (1 + math.cos(math.pi * progress)) / 2
        return [base * factor for base in self.base_values]
