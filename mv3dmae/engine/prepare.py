"""Completing a config for the runner, and holding it to the evaluation protocol."""

import copy
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mv3dmae.datasets.scenes import SUNRGBD_TEST_FILE
from mv3dmae.errors import InputError
from mv3dmae.registry import DATASETS, MODELS

from .checkpoint import to_plain
from .config import STAGES, drop_stage, main_datasets, move_teacher, stage_keys
from .validation import validate_config


def resolve_config(cfg: Config) -> Config:
    """Check a config, and return a copy with its protocol applied and its blanks filled."""
    cfg = copy.deepcopy(cfg)
    move_teacher(cfg)
    cfg.setdefault("default_scope", "mv3dmae")
    validate_config(cfg.to_dict())
    if _is_final_fit(cfg):
        drop_stage(cfg, "val")
    for stage in STAGES:
        _complete_stage(cfg, stage)
    _apply_protocol(cfg)
    check_held_out_photos(cfg.model.get("teacher"), cfg)
    return cfg


def prepare_config(cfg: Config) -> Config:
    """Return the config that will run: `resolve_config`'s, with a head that fits its data."""
    cfg = resolve_config(cfg)
    if "head" in cfg.model and (datasets := list(main_datasets(cfg).values())):
        head = cfg.model.head
        for key, size in fit_head(cfg.model, DATASETS.build(datasets[0]).metainfo).items():
            if size is None or to_plain(head[key]) != size:
                raise InputError(f"model.head.{key} is {head[key]}, and the data's is {size}.")
    return cfg


def fit_head(model: dict[str, Any], metainfo: Mapping[str, Any]) -> dict[str, Any]:
    """Fill the sizes that a model config's head leaves out, and return the data's sizes."""
    if "head" not in model:
        return {}
    head = model["head"]
    sizes = {
        "num_classes": len(metainfo["classes"]),
        "parts_per_class": metainfo.get("parts_per_class"),
    }
    accepted = inspect.signature(MODELS.get(head["type"])).parameters
    sizes = {key: size for key, size in sizes.items() if key in accepted}
    head.update(sizes | head)
    return sizes


def check_held_out_photos(teacher: Mapping[str, Any] | None, cfg: Config) -> None:
    """Refuse to measure agreement with a teacher on photos that may have been trained on."""
    for stage in ("val", "test"):
        probe = (cfg.get(f"{stage}_cfg") or {}).get("teacher_agreement")
        if teacher and probe:
            taught, asked = teacher["dataset"], probe["dataset"]
            same_folder = Path(taught["data_root"]).name == Path(asked["data_root"]).name
            if same_folder and taught.get("val_fraction", 0) < asked.get("val_fraction", 0):
                raise InputError(
                    "teacher_agreement would score photos that the teacher's term trains on. Give "
                    "both data sets the same val_fraction."
                )


def reads_test_file(dataset: Mapping[str, Any]) -> bool:
    """Say whether a scene data set's config lists its test file among those to train on."""
    return dataset.get("test_file", SUNRGBD_TEST_FILE) in dataset.get("train_files", ())


def _is_final_fit(cfg: Config) -> bool:
    """`select_on_test` also trains on all the training data, but goes on choosing an epoch."""
    return bool(cfg.get("final_fit")) and not cfg.get("select_on_test")


def _complete_stage(cfg: Config, stage: str) -> None:
    keys = stage_keys(stage)
    unset = [key for key in keys if cfg.get(key) is None]
    if len(unset) == len(keys):
        return
    if unset:
        hint = ", or pass --no-validate" if stage == "val" else ""
        raise InputError(f"{unset[0]} is not set. Set all of {', '.join(keys)} or none{hint}.")
    loop = cfg[f"{stage}_cfg"]
    # Both of mmengine's ways to ask for training by epochs mean this package's loop.
    if not loop.pop("by_epoch", True):
        raise InputError("Training is by epochs only: remove train_cfg.by_epoch=False.")
    if loop.get("type") in (None, "EpochBasedTrainLoop"):
        loop.type = f"{stage.title()}Loop"
    if "dataset" not in cfg[f"{stage}_dataloader"]:
        raise InputError(f"{stage}_dataloader has no dataset.")
    cfg[f"{stage}_dataloader"].dataset.setdefault("split", stage)


def _apply_protocol(cfg: Config) -> None:
    """Keep the shapes that train, that choose the best epoch and that test apart."""
    datasets = main_datasets(cfg)
    train, val = datasets.get("train"), datasets.get("val")
    if train and train.split == "test":
        raise InputError("train_dataloader reads the test split.")
    if train and (test := datasets.get("test")) and test.split == "test" and reads_test_file(train):
        raise InputError("train_files holds the test file; score it as split='trainval'.")
    if train and _is_final_fit(cfg):
        if reads_test_file(train):
            raise InputError("final_fit never reads the test split, and train_files holds it.")
        train.split = "trainval"
    if not (train and val):
        return
    if cfg.get("select_on_test"):
        train.split, val.split = "trainval", "test"
    elif val.split == "test":
        raise InputError(
            "val_dataloader reads the test split, which flatters the result. Use split='val', or "
            "set select_on_test=True to do so openly."
        )
    elif all(train.get(key) == val.get(key) for key in ("type", "data_root")):
        same_cut = train.get("val_fraction") == val.get("val_fraction")
        if (train.split, val.split) != ("train", "val") or not same_cut:
            raise InputError(
                "Training and validation would overlap or miss their splits. Give them "
                "split='train' and split='val' and the same val_fraction, or pass --no-validate."
            )
