"""A ridge classifier on frozen features, as the weights of one linear layer."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from .linear_classifier import LinearClassifier

FOLDS = 5
# For features of mean length 1. Fixed, so that a few shapes need not both choose and measure it.
PENALTY = 0.1
INVERSE_TEMPERATURES = np.geomspace(1, 30, 40)


class Probe(NamedTuple):
    """A classifier, and the true and predicted labels of the shapes in its cross-validation."""

    classifier: LinearClassifier
    true: np.ndarray
    predicted: np.ndarray


def fit_probe(features: np.ndarray, labels: np.ndarray) -> Probe:
    """Fit features (n, F) with every label from 0 to C; held-out scores set the temperature."""
    folds, scores = assign_folds(labels), np.zeros((len(labels), labels.max() + 1))
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        classifier = fit_ridge(features[~held_out], labels[~held_out])
        scores[held_out] = classifier.logits(features[held_out])
    scores, true = scores[folds >= 0], labels[folds >= 0]
    # Soft targets, because a few right answers do not warrant certainty.
    smoothing = 1 / (len(true) + 2)
    targets = (1 - smoothing) * np.eye(scores.shape[1])[true] + smoothing / scores.shape[1]
    scale = max(INVERSE_TEMPERATURES, key=lambda s: (targets * log_softmax(s * scores, 1)).sum())
    weight, bias = fit_ridge(features, labels)
    return Probe(LinearClassifier(scale * weight, scale * bias), true, scores.argmax(1))


def assign_folds(labels: np.ndarray) -> np.ndarray:
    """Deal each class out to `FOLDS` folds (n,); a class's only shape gets -1, for no fold."""
    folds, rng = np.full(len(labels), -1), np.random.default_rng(0)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        if len(members) > 1:
            folds[members] = np.arange(len(members)) % FOLDS
    return folds


def fit_ridge(features: np.ndarray, labels: np.ndarray) -> LinearClassifier:
    """Fit features (n, F); every class counts alike."""
    from sklearn.linear_model import Ridge
    from sklearn.utils.class_weight import compute_sample_weight

    mean, spread = features.mean(0), features.std(0)
    # A few shapes can agree on a feature by chance, so none counts as much steadier than usual.
    spread = np.maximum(spread, np.median(spread) / 2 or 1.0) * np.float32(len(mean) ** 0.5)
    ridge = Ridge(PENALTY, copy_X=False).fit(
        (features - mean) / spread,
        np.eye(labels.max() + 1, dtype=np.float32)[labels],
        compute_sample_weight("balanced", labels),
    )
    weight = ridge.coef_.astype(np.float64) / spread
    return LinearClassifier(weight, ridge.intercept_ - weight @ mean)
