"""Completing a config for the runner."""

import inspect
from collections.abc import Mapping
from typing import Any

import mmengine.hooks
import mmengine.runner
from mmengine.config import Config
from mmengine.dataset import InfiniteSampler
from mmengine.registry import DefaultScope

from mv3dmae.errors import InputError
from mv3dmae.libraries import SCOPE
from mv3dmae.models import BaseTask
from mv3dmae.models.pretrained import with_pretrained_settings
from mv3dmae.registry import DATA_SAMPLERS, HOOKS, LOOPS, MODELS, builds, type_of

from .config import (
    STAGES,
    copy_config,
    drop_stage,
    main_datasets,
    split_datasets,
    stage_keys,
    tidy_config,
)
from .data import build_dataset
from .protocol import apply_protocol, is_final_fit
from .train_loops import IterTrainLoop
from .validation import validate_config

# This package's subclasses stand in for these, whichever scope a config has.
OWN_LOOPS = {
    mmengine.runner.EpochBasedTrainLoop: "TrainLoop",
    mmengine.runner.IterBasedTrainLoop: "IterTrainLoop",
    mmengine.runner.ValLoop: "ValLoop",
    mmengine.runner.TestLoop: "TestLoop",
}


def resolve_config(cfg: Config) -> Config:
    """Check a config, and return a copy with its protocol applied and its blanks filled."""
    cfg = copy_config(cfg)
    cfg.default_scope = cfg.get("default_scope") or SCOPE
    tidy_config(cfg)
    if is_final_fit(cfg):
        drop_stage(cfg, "val")
    for stage in STAGES:
        _choose_loop(cfg, stage)
    _choose_hooks(cfg)
    validate_config(cfg.to_dict())
    for stage in STAGES:
        _complete_stage(cfg, stage)
    apply_protocol(cfg)
    if builds(cfg.model, BaseTask, MODELS, cfg.default_scope):
        cfg.model = with_pretrained_settings(cfg.model)
    return cfg


def prepare_config(cfg: Config) -> Config:
    """Return the config that will run: `resolve_config`'s, with a head that fits its data."""
    cfg = resolve_config(cfg)
    datasets = list(main_datasets(cfg).values())
    if datasets and "head" in cfg.model and builds(cfg.model, BaseTask, MODELS, cfg.default_scope):
        with DefaultScope.overwrite_default_scope(cfg.default_scope):
            fit_head(cfg.model, build_dataset(datasets[0]).metainfo)
    return cfg


def fit_head(model: dict[str, Any], metainfo: Mapping[str, Any]) -> None:
    """Give a model config's head the data's numbers of classes and parts."""
    if "head" not in model:
        return
    accepted = inspect.signature(type_of(model["head"], MODELS)).parameters
    if "num_classes" in accepted:
        model["head"]["num_classes"] = len(metainfo["classes"])
    if "parts_per_class" in accepted:
        if "parts_per_class" not in metainfo:
            raise InputError("model.head labels points, and the data has no point labels.")
        model["head"]["parts_per_class"] = metainfo["parts_per_class"]


def _own(name: str, cfg: Config) -> str:
    return name if cfg.default_scope == SCOPE else f"{SCOPE}.{name}"


def _choose_loop(cfg: Config, stage: str) -> None:
    """Accept both of mmengine's ways to choose a loop, even over what a base config chose."""
    if (loop := cfg.get(f"{stage}_cfg")) is None:
        return
    kind = type_of(loop, LOOPS, cfg.default_scope) if "type" in loop else None
    name = OWN_LOOPS.get(kind) if "type" in loop else f"{stage.title()}Loop"
    if "by_epoch" in loop:
        by_epoch = loop.pop("by_epoch")
        if not by_epoch or kind is IterTrainLoop:
            name = "TrainLoop" if by_epoch else "IterTrainLoop"
    if name:
        loop.pop("_scope_", None)
        loop.type = _own(name, cfg)
    if name == "IterTrainLoop":
        if "max_iters" not in loop:
            raise InputError("Training by iterations needs train_cfg.max_iters.")
        loop.pop("max_epochs", None)
        _log_by_iterations(cfg)
    elif name == "TrainLoop" and "max_epochs" in loop:
        loop.pop("max_iters", None)


def _log_by_iterations(cfg: Config) -> None:
    cfg.log_processor = {"by_epoch": False, **(cfg.get("log_processor") or {})}
    if logger := (cfg.get("default_hooks") or {}).get("logger"):
        logger.setdefault("log_metric_by_epoch", False)


def _choose_hooks(cfg: Config) -> None:
    hooks = cfg.setdefault("default_hooks", {}) or {}
    hooks.setdefault("checkpoint", {"type": "CheckpointHook"})
    hooks.setdefault("teacher_photos", {"type": _own("TeacherPhotoHook", cfg)})
    for hook in (*hooks.values(), *(cfg.get("custom_hooks") or ())):
        if hook and type_of(hook, HOOKS, cfg.default_scope) is mmengine.hooks.CheckpointHook:
            hook.pop("_scope_", None)
            hook.update(type=_own("CheckpointHook", cfg), interval=hook.get("interval", -1))
    cfg.default_hooks = hooks


def _complete_stage(cfg: Config, stage: str) -> None:
    keys = stage_keys(stage)
    unset = [key for key in keys if cfg.get(key) is None]
    if len(unset) == len(keys):
        return
    if unset:
        hint = ", or pass --no-validate" if stage == "val" else ""
        raise InputError(f"{unset[0]} is not set. Set all of {', '.join(keys)} or none{hint}.")
    loop, loader = cfg[f"{stage}_cfg"], cfg[f"{stage}_dataloader"]
    if "dataset" not in loader:
        raise InputError(f"{stage}_dataloader has no dataset.")
    for dataset in split_datasets(cfg, stage):
        dataset.setdefault("split", stage)
    if stage != "train" and loader.get("drop_last"):
        raise InputError(f"{stage}_dataloader.drop_last would leave samples out of the score.")
    by_epoch = builds(loop, mmengine.runner.EpochBasedTrainLoop, LOOPS, cfg.default_scope)
    if by_epoch and builds(loader.get("sampler") or {}, InfiniteSampler, DATA_SAMPLERS):
        raise InputError("An InfiniteSampler ends no epoch; train with by_epoch=False.")
    if not type_of(loop, LOOPS, cfg.default_scope).__module__.startswith(f"{SCOPE}."):
        loader.setdefault("sampler", {"type": "DefaultSampler", "shuffle": stage == "train"})
