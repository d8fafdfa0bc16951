"""Keeping apart the shapes that train, that choose the best epoch and that test."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from scipy.spatial import KDTree

from mv3dmae.datasets import ShapeFolder
from mv3dmae.datasets.interfaces import own_datasets
from mv3dmae.datasets.scenes import SUNRGBD_TEST_FILE
from mv3dmae.errors import InputError
from mv3dmae.ops.registration import principal_axes

from .config import split_datasets

# Two samples of one surface differ by ten times this.
SAME_POINTS = 5e-4


def is_final_fit(cfg: Config) -> bool:
    """`select_on_test` also trains on all the training data, but goes on choosing an epoch."""
    return bool(cfg.get("final_fit")) and not cfg.get("select_on_test")


def sees_test_split(cfg: Config) -> bool:
    trains_on_it = any(map(_reads_test_file, split_datasets(cfg, "train")))
    return trains_on_it or bool(cfg.get("select_on_test"))


def apply_protocol(cfg: Config) -> None:
    """Set the splits that `final_fit` and `select_on_test` ask for, and refuse any leak."""
    trains, vals, tests = (split_datasets(cfg, stage) for stage in ("train", "val", "test"))
    for train in trains:
        if train.split == "test":
            raise InputError("train_dataloader reads the test split.")
        if _reads_test_file(train) and any(test.split == "test" for test in tests):
            raise InputError("train_files holds the test file; score it as split='trainval'.")
        if is_final_fit(cfg):
            if _reads_test_file(train):
                raise InputError("final_fit never reads the test split, and train_files holds it.")
            train.split = "trainval"
    for train, val in product(trains, vals):
        if cfg.get("select_on_test"):
            train.split, val.split = "trainval", "test"
        else:
            _check_validation(train, val)
    check_held_out_photos(cfg.model.get("teacher"), cfg)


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


def copied_test_files(training: Any) -> Iterator[str]:
    """Describe the test files of a user's folders that hold the points of a training file."""
    for dataset in own_datasets(training):
        if type(dataset) is not ShapeFolder:  # Its subclasses keep grids or labels.
            continue
        with suppress(InputError):  # Testing will name a file that cannot be read.
            tests = [Path(str(shape.source)) for shape in dataset.list_shapes("test").shapes]
            if not tests:
                continue
            trained = KDTree(list(map(_signature, dataset.copies.values())))
            distances, places = trained.query(list(map(_signature, dataset.cache(tests))))
            if len(copies := np.flatnonzero(distances < SAME_POINTS)):
                original = list(dataset.copies)[places[copies[0]]]
                yield (
                    f"{len(copies)} of {len(tests)} test files copy a training file, which will "
                    f"flatter the test: {tests[copies[0]]} is {original}."
                )


def _signature(copy: Path) -> np.ndarray:
    return principal_axes(np.load(copy))[3]


def _check_validation(train: Any, val: Any) -> None:
    if val.split == "test":
        raise InputError(
            "val_dataloader reads the test split, which flatters the result. Use split='val', or "
            "set select_on_test=True to do so openly."
        )
    if all(train.get(key) == val.get(key) for key in ("type", "data_root")):
        same_cut = train.get("val_fraction") == val.get("val_fraction")
        if (train.split, val.split) != ("train", "val") or not same_cut:
            raise InputError(
                "Training and validation would overlap or miss their splits. Give them "
                "split='train' and split='val' and the same val_fraction, or pass --no-validate."
            )


def _reads_test_file(dataset: Mapping[str, Any]) -> bool:
    """Say whether a scene data set's config lists its test file among those to train on."""
    return dataset.get("test_file", SUNRGBD_TEST_FILE) in dataset.get("train_files", ())
