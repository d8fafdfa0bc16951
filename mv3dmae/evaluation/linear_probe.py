"""A ridge classifier on frozen features, as the weights of one linear layer."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

FOLDS = 5
# For features of mean length 1. Fixed, so that a few shapes need not both choose and measure it.
PENALTY = 0.1
SHARPNESSES = np.geomspace(1, 30, 40)


class Probe(NamedTuple):
    """A weight (C, F) and a bias (C,) that give logits, and how they fared in cross-validation.

    `true` and `predicted` label the shapes that could be held out.
    """

    weight: np.ndarray
    bias: np.ndarray
    true: np.ndarray
    predicted: np.ndarray


def fit_probe(features: np.ndarray, labels: np.ndarray) -> Probe:
    """Fit features (n, F) with every label from 0 to C; held-out scores set the confidence."""
    folds, scores = assign_folds(labels), np.zeros((len(labels), labels.max() + 1))
    for fold in range(folds.max() + 1):
        weight, bias = fit_ridge(features[folds != fold], labels[folds != fold])
        scores[folds == fold] = features[folds == fold] @ weight.T + bias
    scores, true = scores[folds >= 0], labels[folds >= 0]
    # Soft targets, because a few right answers do not warrant certainty.
    doubt = 1 / (len(true) + 2)
    targets = (1 - doubt) * np.eye(scores.shape[1])[true] + doubt / scores.shape[1]
    sharpness = max(SHARPNESSES, key=lambda s: (targets * log_softmax(s * scores, axis=1)).sum())
    weight, bias = fit_ridge(features, labels)
    return Probe(sharpness * weight, sharpness * bias, true, scores.argmax(1))


def assign_folds(labels: np.ndarray) -> np.ndarray:
    """Deal each class out to `FOLDS` folds (n,); a class's only shape gets -1, for no fold."""
    folds, rng = np.full(len(labels), -1), np.random.default_rng(0)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        if len(members) > 1:
            folds[members] = np.arange(len(members)) % FOLDS
    return folds


def fit_ridge(features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight (C, F) and bias (C,) for features (n, F); every class counts alike."""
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
    return weight, ridge.intercept_ - weight @ mean
