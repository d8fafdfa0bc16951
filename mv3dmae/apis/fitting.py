"""A classifier from a folder of labelled shapes."""

import logging
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.engine.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from mv3dmae.engine.environment import versions
from mv3dmae.errors import InputError
from mv3dmae.evaluation.linear_probe import FOLDS, assign_folds, fit_probe
from mv3dmae.fileio import GLTF_SUFFIXES
from mv3dmae.models.precision import Precision
from mv3dmae.structures.geometry import UpAxis

from .class_folders import Labelled, list_labelled
from .copies import first_of_each_shape
from .finetuning import finetune
from .inferencer import Inferencer
from .zoo import Source, as_embedder, tested_dataset, with_pipeline

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FitReport:
    """How a fitted model does on shapes that it has not seen.

    Attributes:
        classes: Names, in the order of the matrix.
        confusion: (C, C) counts; a row is a true class, and a column a predicted one.
        method: Which shapes were held out.
        trained_on: The number of shapes behind the saved model.
        up, gltf_up: The axis that was taken to point up in the files, and in glTF files.
        linear_accuracy: After fine-tuning, the linear classifier's on the same shapes.
    """

    classes: list[str]
    confusion: np.ndarray
    method: str
    trained_on: int
    up: UpAxis
    gltf_up: UpAxis
    linear_accuracy: float | None = None

    @property
    def accuracy(self) -> float | None:
        """In percent; None if there were too few shapes to hold any out."""
        total = self.confusion.sum()
        return float(100 * self.confusion.trace() / total) if total else None


def fit(
    folder: str | Path,
    out: str | Path,
    *,
    model: Source = DEFAULT_MODEL,
    up: UpAxis | None = None,
    pose: Pose = "upright",
    finetune_epochs: int = 0,
    precision: Precision = "auto",
    failures: list[InputError] | None = None,
) -> FitReport:
    """Train a linear classifier on a model's frozen features, and save both as one checkpoint.

    Args:
        folder: Holds a sub-folder for each class, with or without `train` and `test`.
        out: The file to write. It may replace only another fitted model.
        model: The encoder: a named model, any checkpoint or a frozen config.
        up: The axis that points up in the files; by default as in the encoder's own data.
        pose: What is known of the shapes' poses: `upright`, `any` or `fixed`.
        finetune_epochs: Then train the encoder for this long, and fit the classifier again.
        precision: `auto`, `bf16`, `fp32` or `int8`.
        failures: If given, collects the errors of unusable files, which are passed over.
    """
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    if finetune_epochs and precision == "int8":
        raise InputError("int8 is for inference; fine-tune with another precision.")
    _check_target(out)
    files, loose = list_labelled(folder)
    _training_classes(files, folder)
    if loose:
        logger.warning("Passing over %d files in no class's folder, as %s.", len(loose), loose[0])
    encoder = as_embedder(model, pose)
    own_gltf = up and any(file.path.suffix.lower() in GLTF_SUFFIXES for file in files)
    gltf_up: Any = up if own_gltf else encoder["meta"].get("gltf_up", "y")
    meta = {"gltf_up": gltf_up, "fitted_from": encoder["name"], "versions": versions()}
    encoder |= {"up_axis": up or encoder["up_axis"], "meta": meta}
    embedder = Inferencer(encoder, precision=precision)
    files, features = _embed_distinct(embedder, files, failures)
    classes = _training_classes(files, folder)
    labels = np.array([classes.index(file.label) for file in files])

    held_out, method = np.array([file.held_out for file in files]), "the test folders"
    if finetune_epochs and not held_out.any():
        held_out, method = assign_folds(labels) == 0, "a fifth of each class, not trained on"
    weight, bias, true, predicted = fit_probe(features[~held_out], labels[~held_out])
    trained_on, linear_accuracy = int((~held_out).sum()), None
    if held_out.any():
        true, predicted = labels[held_out], (features[held_out] @ weight.T + bias).argmax(1)
    else:
        method = f"{FOLDS}-fold cross-validation"
    if finetune_epochs:
        linear_accuracy = float(100 * np.mean(true == predicted)) if len(true) else None
        taught = list(compress(files, ~held_out))
        encoder = finetune(encoder, taught, embedder.reader, finetune_epochs, precision)
        samples = Inferencer(encoder, precision=precision).stream([file.path for file in files])
        features = np.array([sample.feature.numpy() for sample in samples])
        weight, bias, _, _ = fit_probe(features[~held_out], labels[~held_out])
        true, predicted = labels[held_out], (features[held_out] @ weight.T + bias).argmax(1)
    checkpoint = _with_head(encoder, classes, weight, bias)

    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (true, predicted), 1)
    report = FitReport(
        classes, confusion, method, trained_on, encoder["up_axis"], gltf_up, linear_accuracy
    )
    checkpoint["meta"]["metrics"] = {"accuracy": report.accuracy, "method": method}
    write_checkpoint(out, checkpoint)
    return report


def _check_target(out: Path) -> None:
    if out.exists():
        try:
            replaceable = "fitted_from" in read_checkpoint(out)["meta"]
        except InputError:
            replaceable = False
        if not replaceable:
            raise InputError(f"{out} exists and is not a fitted model; choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)


def _training_classes(files: list[Labelled], folder: Path) -> list[str]:
    classes = sorted({file.label for file in files if not file.held_out})
    if untaught := {file.label for file in files} - set(classes):
        raise InputError(f"{folder}: '{min(untaught)}' has test shapes, but none to train on.")
    if len(classes) < 2:
        raise InputError(f"{folder}: needs sub-folders of two or more classes, with usable shapes.")
    return classes


def _embed_distinct(
    embedder: Inferencer, files: list[Labelled], failures: list[InputError] | None
) -> tuple[list[Labelled], np.ndarray]:
    """Leave out copies of a shape, which would be both trained on and held out."""
    files = sorted(files, key=lambda file: file.held_out)
    samples = list(embedder.stream([file.path for file in files], failures=failures))
    files = [files[sample.sample_idx] for sample in samples]
    features = np.array([sample.feature.numpy() for sample in samples])
    kept = first_of_each_shape(files, [sample.points.numpy() for sample in samples], features)
    if copies := [file.path for file, keep in zip(files, kept, strict=True) if not keep]:
        message = "Passing over %d files with the points or the name of another, as %s."
        logger.warning(message, len(copies), min(copies))
    return list(compress(files, kept)), features[kept]


def _with_head(
    encoder: Checkpoint, classes: list[str], weight: np.ndarray, bias: np.ndarray
) -> Checkpoint:
    head = {"type": "ClassificationHead", "num_classes": len(classes)}
    model = encoder["config"]["model"] | {"type": "Classifier", "head": head}
    linear = {"head.linear.weight": weight, "head.linear.bias": bias}
    state = {key: torch.from_numpy(value).float() for key, value in linear.items()}
    return encoder | {
        "state_dict": encoder["state_dict"] | state,
        "config": with_pipeline(model, tested_dataset(encoder)["pipeline"]),
        "classes": classes,
    }
