"""Choosing between a frozen and a fine-tuned encoder, on shapes that neither has learnt from."""

import logging
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np

from mv3dmae.datasets.class_folders import Labelled
from mv3dmae.engine import ModelBundle
from mv3dmae.evaluation.linear_probe import Probe, fit_probe

from .fitted_classifier import predict_rest
from .labelled_shapes import LabelledShapes

logger = logging.getLogger(__name__)

# Trains an encoder on some files; and gives the features of files by such an encoder.
Tuning = tuple[
    Callable[[list[Labelled]], ModelBundle], Callable[[ModelBundle, list[Labelled]], LabelledShapes]
]
# One fold chooses. Without test files, another gives the figure.
CHOOSING, REPORTING = 0, 1


class Tuned(NamedTuple):
    """A fine-tuned encoder, its features, and the classifiers fitted to all training shapes.

    Attributes:
        scored, predicted: The rows that neither trained nor chose it, and their labels by it.
        frozen_accuracy: In percent, on those rows.
    """

    encoder: ModelBundle
    shapes: LabelledShapes
    probe: Probe
    scored: np.ndarray
    predicted: np.ndarray
    frozen_accuracy: float


def try_tuning(
    tuning: Tuning,
    shapes: LabelledShapes,
    labels: np.ndarray,
    folds: np.ndarray,
    frozen: Probe,
    telling: list[str],
) -> Tuned | None:
    """Fine-tune, and return the result if it validates better than `frozen`.

    `folds` (m,) covers the training shapes, which are the first of `shapes` and `labels` (n,).
    """
    count, tests = len(folds), np.arange(len(folds), len(labels))
    unseen = (folds == CHOOSING) | ((folds == REPORTING) & (len(tests) == 0))
    if not unseen.any() or len(set(labels[:count][~unseen])) < 2:
        logger.warning("There are too few shapes to tell whether fine-tuning helps.")
        return None
    train, describe = tuning
    encoder = train(list(compress(shapes.files, ~unseen)))
    described = describe(encoder, shapes.files)
    # The encoder has seen the other folds, so only these can calibrate it.
    features, own_folds = described.features[:count], np.where(unseen, folds, -1)
    tuned = fit_probe(features, labels[:count], shapes.sections, telling, own_folds)

    def merit(probe: Probe) -> tuple[float, float]:
        scores, true = probe.scores[folds == CHOOSING], labels[:count][folds == CHOOSING]
        squared_error = np.square(scores - np.eye(scores.shape[1])[true]).sum()
        return float(np.mean(scores.argmax(1) == true)), -float(squared_error)

    if merit(tuned) <= merit(frozen):
        return None
    if len(scored := tests):
        before, after = predict_rest(frozen, shapes), predict_rest(tuned, described)
    else:
        scored = np.flatnonzero(folds == REPORTING)
        before, after = (probe.scores[scored].argmax(1) for probe in (frozen, tuned))
    accuracy = float(100 * np.mean(before == labels[scored]))
    return Tuned(encoder, described, tuned, scored, after, accuracy)
