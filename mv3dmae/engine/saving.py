"""A run's checkpoint: its model, what a resume needs, and whatever its hooks add."""

from pathlib import Path
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.runner import IterBasedTrainLoop, Runner

from mv3dmae.datasets import InputPipeline
from mv3dmae.datasets.interfaces import own_datasets
from mv3dmae.errors import TrainingError
from mv3dmae.models import BaseTask

from .bundle import ModelBundle
from .checkpoint import Checkpoint, to_plain, write_checkpoint
from .config import accumulation, evaluation_dataset
from .environment import versions
from .hook_state import hub_state, to_storable
from .records import TEST_SPLIT_SEEN, precision_of
from .wrapping import unwrap


def steps_per_epoch(runner: Runner) -> int:
    return len(runner.train_dataloader) // accumulation(runner.cfg)


def schedulers_of(runner: Runner) -> list[Any]:
    """List the parameter schedulers, those of several optimisers too."""
    schedulers: Any = runner.param_schedulers or []
    if isinstance(schedulers, dict):
        return [scheduler for group in schedulers.values() for scheduler in group]
    return schedulers


@master_only
def save_run(
    runner: Any,
    path: Path,
    step: int,
    *,
    optimizer: bool = True,
    schedulers: bool = True,
    meta: dict[str, Any] | None = None,
) -> None:
    """Save after `step` optimiser steps; with the `optimizer`, the run can be resumed."""
    checkpoint = _model_of(runner)
    by_epoch = not isinstance(runner.train_loop, IterBasedTrainLoop)
    source = next(own_datasets(runner.train_dataloader.dataset), None)
    checkpoint["meta"] |= {
        "iter": step,
        "epoch": step // steps_per_epoch(runner) if by_epoch else 0,
        "seed": runner.seed,
        "precision": precision_of(runner),
        "trained_on": source.split if source else None,
        "test_split_seen": runner.message_hub.get_info(TEST_SPLIT_SEEN, False),
        "metrics": {},
        "versions": versions(),
        **to_plain(meta or {}),
    }
    for key, value in checkpoint["state_dict"].items():
        if isinstance(value, torch.Tensor) and not value.isfinite().all():
            raise TrainingError(
                f"{key} is not finite after step {step}. Stopped without saving; earlier "
                "checkpoints are intact."
            )
    training = {}
    if optimizer:
        states = [_without_functions(each.state_dict()) for each in schedulers_of(runner)]
        training["training"] = {
            "iters_per_epoch": steps_per_epoch(runner),
            "optimizer": runner.optim_wrapper.state_dict(),
            "schedulers": states if schedulers else None,
            "message_hub": hub_state(runner.message_hub),
        }
    runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)
    write_checkpoint(path, to_storable(checkpoint | training))
    runner.logger.info(f"Saved {path.name}")


def _model_of(runner: Runner) -> Checkpoint:
    model, data = unwrap(runner.model), runner.train_dataloader.dataset
    metainfo = getattr(data, "metainfo", {})  # Optional in mmengine.
    config = _without_initializers(to_plain(runner.cfg.to_dict()))
    pipeline = InputPipeline()
    if isinstance(model, BaseTask):
        pipeline = InputPipeline(spec=model.input_spec)
        if source := next(own_datasets(data), None):
            tested = evaluation_dataset(runner.cfg)
            steps = None if tested is None else tested.get("pipeline", [])
            pipeline = source.inference_pipeline(model.input_spec, steps)
    meta = {"part_names": metainfo.get("part_names")}
    classes = list(metainfo.get("classes") or ())
    return ModelBundle(model, config, pipeline, classes, meta).to_checkpoint()


def _without_functions(state: dict[str, Any]) -> dict[str, Any]:
    """A scheduler's functions come from its config, so a resume builds them again."""
    return {key: value for key, value in state.items() if not callable(value)}


def _without_initializers(config: Any) -> Any:
    """An `init_cfg` may name a file to load, which a stored model must not."""
    if isinstance(config, dict):
        return {k: _without_initializers(v) for k, v in config.items() if k != "init_cfg"}
    return [_without_initializers(v) for v in config] if isinstance(config, list) else config
