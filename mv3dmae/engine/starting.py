"""The weights that a new run or a test starts from."""

from pathlib import Path
from typing import Any

from mmengine.runner.checkpoint import _load_checkpoint_to_model

from mv3dmae.errors import InputError
from mv3dmae.fileio.tensors import read_tensors
from mv3dmae.models import BaseTask, Embedder

from .checkpoint import Checkpoint, find_checkpoint, read_checkpoint
from .loading import (
    check_same_model,
    check_stages_match,
    load_whole,
    read_earlier_stage,
    start_from,
)
from .protocol import check_held_out_photos
from .records import TESTED, note_test_split


def start_weights(runner: Any) -> Checkpoint | None:
    """Fill a new run's model from `load_from` and the 2D weights, and return that checkpoint."""
    task, cfg = runner.task, runner.cfg
    if not isinstance(task, BaseTask):
        runner._init_model_weights()
        return _load_as_mmengine_does(runner, strict=False) if cfg.get("load_from") else None
    if not cfg.get("load_from"):
        if "shape_encoder" in task.new_layers:
            runner.logger.warning("No load_from: the frozen shape encoder has random weights.")
        task.init_weights()
        return None
    path, checkpoint = read_earlier_stage(cfg.load_from)
    if not cfg.get("allow_model_changes"):
        check_stages_match(task, cfg.model, checkpoint, path)
    start_from(task, checkpoint, path, runner.classes)
    note_test_split(runner, checkpoint["meta"].get("test_split_seen", False))
    return checkpoint


def load_tested_weights(runner: Any, loader: Any) -> Checkpoint | None:
    """Load every weight from `load_from`; an `Embedder` can do with its 2D weights.

    A head must have the classes of the `loader` that it will be scored on, if there is one.
    """
    task, cfg = runner.task, runner.cfg
    frozen = type(task) is Embedder and bool(task.pretrained)
    if not cfg.get("load_from"):
        if not frozen:
            raise InputError(f"Testing a {type(task).__name__} needs a checkpoint.")
        task.init_weights()
        runner.logger.info(f"No checkpoint: testing the 2D weights of {task.pretrained}.")
        return None
    if not isinstance(task, BaseTask):
        return _load_as_mmengine_does(runner, strict=True)
    try:
        path = find_checkpoint(cfg.load_from)
    except InputError as error:
        hint = " Name a checkpoint, or 'none' for the 2D weights." if frozen else ""
        raise InputError(f"{error}{hint}") from error
    checkpoint = read_checkpoint(path)
    if loader is not None and "head" in cfg.model and "head" in checkpoint["config"]["model"]:
        check_classes(checkpoint["classes"], loader, path)
    if not cfg.get("allow_model_changes"):
        check_same_model(task, cfg.model, checkpoint, path)
    load_whole(task, checkpoint, path)
    check_held_out_photos(checkpoint["config"]["model"].get("teacher"), cfg)
    note_test_split(runner, checkpoint["meta"].get("test_split_seen", False))
    runner.message_hub.update_info(TESTED, {"path": str(path), **checkpoint["meta"]}, False)
    runner.logger.info(f"Testing {path} (epoch {checkpoint['meta'].get('epoch')}).")
    return checkpoint


def check_classes(classes: list[str], loader: Any, source: object) -> None:
    scored = list(loader.dataset.metainfo["classes"])
    if classes != scored:
        raise InputError(
            f"The {len(classes)} classes of {source} are not the {len(scored)} being scored."
        )


def _load_as_mmengine_does(runner: Any, *, strict: bool) -> Checkpoint:
    """Another library's model takes any file of tensors, and names the keys that do not fit."""
    path: Path = find_checkpoint(runner.cfg.load_from)
    try:
        return _load_checkpoint_to_model(runner.task, read_tensors(path), strict, runner.logger)
    except RuntimeError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:600]}") from error
