"""Setting a model up for training: on several ranks, compiled, and with less memory."""

import inspect
from functools import partial
from typing import Any

import torch
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from torch import nn
from torch.utils.checkpoint import checkpoint

from mv3dmae.errors import InputError, suggest
from mv3dmae.models import BaseTask
from mv3dmae.models.data_preprocessor import ShapePreprocessor
from mv3dmae.models.layers import BlockStack
from mv3dmae.ops.routes import has_triton
from mv3dmae.registry import MODEL_WRAPPERS, builds

from .environment import current_device


def unwrap(model: nn.Module) -> Any:
    """Return a model without its distributed wrapper."""
    return model.module if is_model_wrapper(model) else model


def distribute(model: nn.Module, cfg: Config, device: torch.device) -> nn.Module:
    """Wrap a model for several GPUs or CPU ranks."""
    if cfg.get("sync_bn") and device.type == "cuda":  # torch has none for CPUs.
        model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    # Each rank keeps its own buffers until a validation. torch 2.11 has only the older name.
    options = inspect.signature(nn.parallel.DistributedDataParallel).parameters
    sync = "forward_sync_buffers" if "forward_sync_buffers" in options else "broadcast_buffers"
    wrapper = {"type": MMDistributedDataParallel, **(cfg.get("model_wrapper_cfg") or {})}
    if not builds(wrapper, nn.parallel.DistributedDataParallel, MODEL_WRAPPERS, cfg.default_scope):
        raise InputError("model_wrapper_cfg must keep a whole model on each rank, which is saved.")
    defaults = {
        "module": model,
        "device_ids": [device.index] if device.type == "cuda" else None,
        "gradient_as_bucket_view": True,
        "find_unused_parameters": cfg.get("find_unused_parameters", False),
        **({} if "broadcast_buffers" in wrapper else {sync: False}),
    }
    return MODEL_WRAPPERS.build(wrapper, default_args=defaults)


def takes_stacked_inputs(model: nn.Module) -> bool:
    task = unwrap(model)
    return isinstance(task, BaseTask) and isinstance(task.data_preprocessor, ShapePreprocessor)


def recompute_activations(model: nn.Module, parts: bool | str | list[str] | None) -> None:
    """Have the named modules, or with True every stack of blocks, keep no activations."""
    modules = dict(model.named_modules())
    stacks = {name: module for name, module in modules.items() if isinstance(module, BlockStack)}
    if parts is True:
        parts = list(stacks)
    for part in [parts] if isinstance(parts, str) else parts or ():
        if part not in modules:
            raise InputError(f"activation_checkpointing: no '{part}'. {suggest(part, modules)}")
        inside = [stack for name, stack in stacks.items() if f"{name}.".startswith(f"{part}.")]
        for stack in inside:
            stack.recompute = True
        if not inside:
            forward = partial(checkpoint, modules[part].forward, use_reentrant=False)
            modules[part].forward = forward


def compile_step(task: BaseTask, setting: bool | str | dict[str, Any]) -> None:
    """Follow a config's `compile`."""
    if setting != "auto" and not isinstance(setting, bool | dict):
        raise InputError(f"compile takes True, False, 'auto' or options, not {setting!r}.")
    logger = MMLogger.get_current_instance()
    if current_device().type == "cuda" and not has_triton():
        logger.warning("Triton needs an Ampere GPU, gcc and Python.h; training is slower.")
    if has_triton() if setting == "auto" else setting:
        logger.info("The first step compiles the model; compile=False turns that off.")
        task.compile_step(**setting if isinstance(setting, dict) else {})
