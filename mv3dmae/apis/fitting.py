"""A classifier from a folder of labelled shapes."""

import logging
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.class_folders import Labelled, list_labelled
from mv3dmae.datasets.reading import ReadOptions, check_reading
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.engine import ModelBundle
from mv3dmae.errors import InputError
from mv3dmae.evaluation import Features, LinearClassifier
from mv3dmae.evaluation.linear_probe import FOLDS, Probe, assign_folds, fit_probe
from mv3dmae.models import Embedder
from mv3dmae.models.precision import Precision
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import UpAxis
from mv3dmae.structures.left_out import LeftOut
from mv3dmae.structures.sections import POINTS, Section

from .copies import first_of_each_shape, telling_traits
from .finetuning import finetune
from .fitted_files import check_target, save_fitted
from .inferencer import Inferencer, Model

logger = logging.getLogger(__name__)

# A shape this much beyond all those trained on is in other units; an inch is 2.54 centimetres.
SIZE_MARGIN = 2.5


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
        left_out: For each file that lost points to cleaning, how many, by cause.
        sections: Each section of the feature that the files had, and whether the model uses it.
    """

    classes: list[str]
    confusion: np.ndarray
    method: str
    trained_on: int
    up: UpAxis
    gltf_up: UpAxis
    linear_accuracy: float | None = None
    left_out: dict[Path, LeftOut] = field(default_factory=dict)
    sections: dict[str, bool] = field(default_factory=dict)

    @property
    def accuracy(self) -> float | None:
        """In percent; None if there were too few shapes to hold any out."""
        total = self.confusion.sum()
        return float(100 * self.confusion.trace() / total) if total else None

    @property
    def mean_class_accuracy(self) -> float | None:
        """In percent, over the classes that had shapes held out."""
        counts = self.confusion.sum(1)
        shares = self.confusion.diagonal()[counts > 0] / counts[counts > 0]
        return float(100 * shares.mean()) if len(shares) else None

    def record(self) -> dict[str, Any]:
        """Return it as `fit --json` prints it."""
        return {
            "accuracy": self.accuracy,
            "mean_class_accuracy": self.mean_class_accuracy,
            "confusion": self.confusion.tolist(),
            "classes": self.classes,
            "method": self.method,
            "sections": self.sections,
            "up": self.up,
        }


def fit(
    folder: str | Path,
    out: str | Path,
    *,
    model: Model = DEFAULT_MODEL,
    up: UpAxis | None = None,
    pose: Pose = "upright",
    finetune_epochs: int = 0,
    precision: Precision = "auto",
    failures: list[InputError] | None = None,
    **reading: Unpack[ReadOptions],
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
        **reading: `units`, `columns` and `clean`, as in `ReadOptions`.
    """
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    if finetune_epochs and precision == "int8":
        raise InputError("int8 is for inference; fine-tune with another precision.")
    check_target(out)
    files = list_labelled(folder)
    _training_classes(files, folder)
    check_reading(reading)
    encoder = ModelBundle.open(model).as_embedder(pose).with_size().with_unit(reading.get("units"))
    encoder = encoder.with_axes(encoder.axes.told(up, (file.path for file in files)))
    files = sorted(files, key=lambda file: file.split == "test")  # Of two copies, the first stays.
    samples = _embed(encoder, files, precision, failures, reading)
    left_out = {sample.path: sample.left_out for sample in samples if sample.left_out}
    files, samples, telling = _distinct(encoder, files, samples)
    vectors = np.array([sample.feature.numpy() for sample in samples])
    sizes = np.array([np.max(sample.get("size", 0.0)) for sample in samples])
    classes = _training_classes(files, folder)
    labels = np.array([classes.index(file.label) for file in files])

    held_out, method = np.array([file.split == "test" for file in files]), "the test folders"
    if finetune_epochs and not held_out.any():
        held_out, method = assign_folds(labels) == 0, "a fifth of each class, not trained on"
    if not held_out.any():
        method = f"{FOLDS}-fold cross-validation"
    probe = _fit_and_score(encoder, Features(vectors, labels), sizes, held_out, telling)
    linear_accuracy = None
    if finetune_epochs:
        if len(probe.true):
            linear_accuracy = float(100 * np.mean(probe.true == probe.predicted))
        training = list(compress(files, ~held_out))
        encoder = finetune(encoder, training, finetune_epochs, precision, **reading)
        samples = _embed(encoder, files, precision, None, reading)
        vectors = np.array([sample.feature.numpy() for sample in samples])
        probe = _fit_and_score(encoder, Features(vectors, labels), sizes, held_out, telling)

    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (probe.true, probe.predicted), 1)
    trained_on, axes = int((~held_out).sum()), encoder.axes
    offered = [section for section in _sections(encoder) if section.known(vectors).any()]
    report = FitReport(
        classes=classes,
        confusion=confusion,
        method=method,
        trained_on=trained_on,
        up=axes.up,
        gltf_up=axes.gltf_up,
        linear_accuracy=linear_accuracy,
        left_out=left_out,
        sections={s.name: s.name == POINTS or s in probe.sections for s in offered},
    )
    classifier = _as_classifier(encoder, probe, classes, sizes[~held_out])
    metrics = {"accuracy": report.accuracy, "method": method}
    save_fitted(replace(classifier, meta={"metrics": metrics}), out)
    return report


def _fit_and_score(
    encoder: ModelBundle,
    shapes: Features,
    sizes: np.ndarray,
    held_out: np.ndarray,
    telling: list[str],
) -> Probe:
    """Fit the shapes that are not `held_out` (n,), and score those that are, if there are any."""
    sections = _sections(encoder)
    if not held_out.any():
        return fit_probe(*shapes, sections, telling)
    probe = fit_probe(*shapes.select(~held_out), sections, telling)
    test = shapes.select(held_out)
    for section in probe.sections:
        if section.needs == "size":  # As the saved model will judge them.
            low, high = _size_limits(sizes[~held_out])
            test.vectors[(sizes[held_out] <= low) | (sizes[held_out] >= high), section.stop] = 0
    return probe._replace(true=test.labels, predicted=probe.logits(test.vectors).argmax(1))


def _size_limits(sizes: np.ndarray) -> list[float]:
    return [float(sizes.min() / SIZE_MARGIN), float(sizes.max() * SIZE_MARGIN)]


def _as_classifier(
    encoder: ModelBundle, probe: Probe, classes: list[str], sizes: np.ndarray
) -> ModelBundle:
    """Put the probe's classifiers on the encoder, less the descriptors that none of them reads."""
    kept = [_sections(encoder)[0], *probe.sections]
    configs = {section.name: encoder.descriptor_configs[section.name] for section in kept[1:]}
    if "size" in configs:
        configs["size"] = configs["size"] | {"limits": _size_limits(sizes)}
    columns = np.concatenate([np.arange(section.start, section.end) for section in kept])
    flags = [[int(columns.searchsorted(s.stop)) for s in read] for read in probe.classifiers]
    weight, bias = map(np.concatenate, zip(*probe.classifiers.values(), strict=True))
    head = LinearClassifier(weight[:, columns], bias)
    return encoder.with_descriptors(configs).with_head(head, classes, flags)


def _training_classes(files: list[Labelled], folder: Path) -> list[str]:
    classes = sorted({file.label for file in files if file.split != "test"})
    if untaught := {file.label for file in files} - set(classes):
        raise InputError(f"{folder}: '{min(untaught)}' has test shapes, but none to train on.")
    if len(classes) < 2:
        raise InputError(f"{folder}: needs sub-folders of two or more classes, with usable shapes.")
    return classes


def _embed(
    encoder: ModelBundle,
    files: list[Labelled],
    precision: Precision,
    failures: list[InputError] | None,
    reading: ReadOptions,
) -> list[ShapeSample]:
    paths = [file.path for file in files]
    return Inferencer(encoder, precision=precision)(paths, failures=failures, **reading)


def _distinct(
    encoder: ModelBundle, files: list[Labelled], samples: list[ShapeSample]
) -> tuple[list[Labelled], list[ShapeSample], list[str]]:
    """Leave out copies of a shape, which would be both trained on and held out.

    Also name the sections by which alone some training shapes of two classes differ.
    """
    files = [files[sample.sample_idx] for sample in samples]
    features = np.array([sample.feature.numpy() for sample in samples])
    clouds, traits = [sample.points.numpy() for sample in samples], {}
    for section in _sections(encoder) if samples else ():
        if section.needs in ("size", "colour"):
            known = section.known(features)[:, None]
            traits[section.name] = np.where(known, section.values(features), np.nan)
    features = _sections(encoder)[0].values(features)
    count = sum(file.split != "test" for file in files)  # They come first.
    telling = telling_traits(files[:count], clouds, features, traits)
    kept = first_of_each_shape(files, clouds, features, [traits[name] for name in telling])
    if copies := [file.path for file, keep in zip(files, kept, strict=True) if not keep]:
        message = "Passing over %d files with the points or the name of another, as %s."
        logger.warning(message, len(copies), min(copies))
    return list(compress(files, kept)), list(compress(samples, kept)), telling


def _sections(encoder: ModelBundle) -> list[Section]:
    assert isinstance(encoder.task, Embedder)
    return encoder.task.sections
