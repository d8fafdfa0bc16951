"""A segmenter of parts or rooms from a few labelled files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from tqdm import tqdm

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.class_folders import Labelled, list_segmented
from mv3dmae.datasets.reading import ReadOptions, check_reading
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.engine import ModelBundle
from mv3dmae.errors import InputError
from mv3dmae.evaluation.point_probe import HIDDEN, fit_point_probe
from mv3dmae.fileio.columns import column_names
from mv3dmae.fileio.own_labels import MAX_LABELS, has_labels, read_own_labels
from mv3dmae.models import PointEmbedder, PointLabeller
from mv3dmae.models.precision import Precision
from mv3dmae.structures.geometry import UpAxis

from .failures import collecting
from .fitted_files import check_target, save_fitted
from .inferencer import Inferencer, Model
from .point_encoders import PointTask, all_coloured, point_encoder
from .point_examples import Examples, examples_of, templates_of

FOLDS = 3
# Features of this many points are held: 0.7 GB.
MAX_POINTS, MIN_POINTS_PER_FILE = 400_000, 200
# A category with fewer shapes than this has each seen in several poses, to make up the number.
WANTED_POSES, MAX_POSES_PER_SHAPE = 9, 3
# A part is a speck if it is smaller than this share of a shape, and than half its smallest example.
MAX_SPECK = 0.01


@dataclass(frozen=True)
class PointFitReport:
    """How a fitted segmenter does on files that it has not seen, before any smoothing.

    Attributes:
        names: Those of the labels, in the order of the matrix.
        confusion: (C, C) counts of points, spread evenly over the surface; a row is a true label.
        method: Which files were held out.
        trained_on: The number of files behind the saved model.
        up: The axis that was taken to point up in the files.
    """

    names: list[str]
    confusion: np.ndarray
    method: str
    trained_on: int
    up: UpAxis

    @property
    def accuracy(self) -> float | None:
        """In percent; None if there were too few files to hold any out."""
        total = self.confusion.sum()
        return float(100 * self.confusion.trace() / total) if total else None

    @property
    def iou(self) -> dict[str, float]:
        """In percent, for each label that was there or was predicted."""
        right = self.confusion.diagonal()
        unions = self.confusion.sum(0) + self.confusion.sum(1) - right
        scored = zip(self.names, right, unions, strict=True)
        return {name: float(100 * both / either) for name, both, either in scored if either}

    def record(self) -> dict[str, Any]:
        """Return it as `fit --json` prints it."""
        scores: dict[str, Any] = {
            "accuracy": self.accuracy,
            "iou": self.iou,
            "confusion": self.confusion.tolist(),
        }
        scores["miou"] = float(np.mean(list(self.iou.values()))) if self.iou else None
        return {**scores, "names": self.names, "method": self.method, "up": self.up}


class _Described(NamedTuple):
    """A file, the names of its labels, and its examples in each pose, the usual one first."""

    file: Labelled
    names: list[str]
    poses: list[Examples]


def fit_points(
    folder: str | Path,
    out: str | Path,
    task: PointTask,
    *,
    model: Model = DEFAULT_MODEL,
    up: UpAxis | None = None,
    pose: Pose = "any",
    precision: Precision = "auto",
    failures: list[InputError] | None = None,
    **reading: Unpack[ReadOptions],
) -> PointFitReport:
    """Train a small classifier on the frozen features of points, and save both as one checkpoint.

    Args:
        folder: Holds labelled files, with or without `train` and `test`. For `parts`, it may have
            a sub-folder for each category of shape.
        task: `parts` for objects, or `rooms` for scans.
        model: As for `point_encoder`.
        pose: What is known of the objects' poses.
        out, up, precision, failures, reading: As for `fit`.

    Example:
        >>> print(fit_points("pliers", "parts.pth", "parts").iou)
    """
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    check_reading(reading)
    check_target(out)
    columns = column_names(reading.get("columns"))
    is_labelled = partial(has_labels, columns=columns)
    files = list_segmented(folder, categories=task == "parts", is_labelled=is_labelled)
    colours = task == "rooms" and all_coloured([file.path for file in files], columns)
    encoder = point_encoder(task, model, pose=pose, colours=colours)
    encoder = encoder.with_axes(encoder.axes.told(up, (file.path for file in files)))
    if task == "parts" and pose != "fixed":
        encoder = _aligning(encoder, files, pose == "upright", reading)
    described = _describe(encoder, files, precision, failures, reading)
    training = [shape for shape in described if shape.file.split != "test"]
    if not training:
        raise InputError(f"{folder}: holds no usable training file with labels.")

    labels = _Labels(described)
    data = _Points(encoder, described, labels)
    held_out, method = _hold_out(described)
    confusion = np.zeros((len(labels.names),) * 2, int)
    is_training = np.array([shape.file.split != "test" for shape in described])
    final = data.fit(is_training)
    for chosen in held_out:
        layers = final if len(training) < len(described) else data.fit(~chosen)
        np.add.at(confusion, data.score(layers, chosen), 1)

    least_shares = data.least_shares(is_training) if task == "parts" else []
    report = PointFitReport(labels.names, confusion, method, len(training), encoder.axes.up)
    meta = {"part_names": labels.names, "metrics": {"accuracy": report.accuracy, "method": method}}
    save_fitted(replace(_as_labeller(encoder, final, labels, least_shares), meta=meta), out)
    return report


def _aligning(
    encoder: ModelBundle, files: list[Labelled], upright: bool, reading: ReadOptions
) -> ModelBundle:
    """Have every shape turned the way that its category's training shapes lie."""
    templates = []
    for category in sorted({file.label for file in files}):
        paths = [file.path for file in files if file.label == category and file.split != "test"]
        templates.append(templates_of(encoder.pipeline, paths, upright, **reading))
    if not (templates := list(filter(None, templates))):
        return encoder
    step = {"type": "AlignTo", "templates": templates, "upright": upright}
    return encoder.with_steps([*encoder.pipeline.steps, step])


def _describe(
    encoder: ModelBundle,
    files: list[Labelled],
    precision: Precision,
    failures: list[InputError] | None,
    reading: ReadOptions,
) -> list[_Described]:
    task = Inferencer(encoder, precision=precision).model
    assert isinstance(task, PointEmbedder)
    pipelines = [encoder.pipeline]
    *steps, last = encoder.pipeline.steps or [{}]
    if "templates" in last:
        ranks = range(1, MAX_POSES_PER_SHAPE)
        pipelines += [replace(pipelines[0], steps=[*steps, last | {"rank": r}]) for r in ranks]
    counts = Counter(file.label for file in files if file.split != "test")
    most = max(MAX_POINTS // len(files), MIN_POINTS_PER_FILE)
    described = []
    for file in tqdm(files, unit=" files", delay=2, leave=False):
        poses = 1 if file.split == "test" else max(WANTED_POSES // counts[file.label], 1)
        with collecting(failures):
            own = read_own_labels(file.path, column_names(reading.get("columns")))
            inputs = (p.prepare(file.path, trace=True, **reading) for p in pipelines[:poses])
            examples = [examples_of(task, prepared, own, most, file.path) for prepared in inputs]
            described.append(_Described(file, own.names, examples))
    return described


def _hold_out(described: list[_Described]) -> tuple[list[np.ndarray], str]:
    """Mark the files (n,) of each round of scoring, and say how they were chosen."""
    is_test = np.array([shape.file.split == "test" for shape in described])
    if is_test.any():
        return [is_test], "the test folders"
    categories = np.array([shape.file.label for shape in described])
    folds = np.full(len(described), -1)
    for category in np.unique(categories):
        if len(members := np.flatnonzero(categories == category)) > 1:
            folds[members] = np.arange(len(members)) % FOLDS
    return [folds == fold for fold in range(folds.max() + 1)], "whole files held out in turn"


def _as_labeller(
    encoder: ModelBundle, layers: Sequence[nn.Linear], labels: "_Labels", least_shares: list[float]
) -> ModelBundle:
    head = {"type": "PartHead", "parts_per_class": labels.counts, "hidden_dims": [HIDDEN]}
    settings: dict[str, Any] = {"head": head, "least_shares": least_shares}
    labeller = PointLabeller(**encoder.shared_parts(), **settings)
    labeller.head.first, labeller.head.rest[1] = layers
    config = encoder.config_with(type="PointLabeller", **settings)
    classes = labels.names if labeller.input_spec.kind == "scene" else labels.categories
    return replace(encoder, task=labeller.eval(), config=config, classes=classes)


class _Labels:
    """One numbering of the labels of all files, category after category."""

    def __init__(self, described: list[_Described]) -> None:
        spellings: dict[str, dict[str, str]] = {}
        for file, names, _ in described:
            for name in names:
                spellings.setdefault(file.label, {}).setdefault(name.casefold(), name)
        self.categories = sorted(spellings)
        parts = [_in_order(list(spellings[c].values())) for c in self.categories]
        self.counts = [len(names) for names in parts]
        pairs = [
            (c, name) for c, names in zip(self.categories, parts, strict=True) for name in names
        ]
        self.numbers = {(c, name.casefold()): number for number, (c, name) in enumerate(pairs)}
        self.names = [f"{c}/{name}" if len(parts) > 1 else name for c, name in pairs]
        if sum(map(len, spellings.values())) < 2:
            raise InputError("The files need at least two different labels between them.")


def _in_order(names: list[str]) -> list[str]:
    """Sort names. Small whole numbers keep their own places, so that a label 5 comes back as 5."""
    if all(name.isascii() and name.isdecimal() and int(name) < MAX_LABELS for name in names):
        return [str(number) for number in range(max(map(int, names)) + 1)]
    return sorted(names)


class _Points:
    """The examples of all files in one table."""

    def __init__(self, encoder: ModelBundle, described: list[_Described], labels: _Labels) -> None:
        features, numbers, owners, usual = [], [], [], []
        for owner, (file, names, poses) in enumerate(described):
            table = np.array([labels.numbers[file.label, name.casefold()] for name in names])
            for rank, examples in enumerate(poses):
                features.append(examples.features)
                numbers.append(table[examples.labels])
                owners.append(np.full(len(examples.labels), owner))
                usual.append(np.full(len(examples.labels), rank == 0))
            poses.clear()
        self.features, self.labels = torch.cat(features), torch.from_numpy(np.concatenate(numbers))
        self.owners, self.usual = np.concatenate(owners), np.concatenate(usual)
        self.num_labels, self.view_dims = (
            len(labels.names),
            encoder.shared_parts()["neck"].view_dims,
        )

    def fit(self, files: np.ndarray) -> tuple[nn.Linear, nn.Linear]:
        rows = torch.from_numpy(np.flatnonzero(files[self.owners]))
        return fit_point_probe(self.features, self.labels, rows, self.num_labels, self.view_dims)

    def least_shares(self, files: np.ndarray) -> list[float]:
        """Return `PointLabeller`'s, from some files' points."""
        counts = np.zeros((len(files), self.num_labels))
        np.add.at(counts, (self.owners, self.labels.numpy()), 1)
        shares = counts[files] / counts[files].sum(1, keepdims=True)
        return np.min(shares / 2, axis=0, where=shares > 0, initial=MAX_SPECK).tolist()

    def score(
        self, layers: Sequence[nn.Linear], files: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the true and the predicted labels of some files' points."""
        rows = torch.from_numpy(np.flatnonzero(files[self.owners] & self.usual))
        first, last = layers
        logits = (last(F.gelu(first(self.features[run].float()))) for run in rows.split(20_000))
        return self.labels[rows].numpy(), torch.cat([run.argmax(1) for run in logits]).numpy()
