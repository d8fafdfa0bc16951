"""The linear SVM on frozen features."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from mv3dmae.errors import InputError

from .linear_classifier import Features
from .metrics import accuracies

# Wide enough for standardised features, and for MAE's unscaled ones, whose variances sum to 2.
C_VALUES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0, 1000.0)
# The most training shapes whose inner products are held at once: 3.2 GB.
MAX_GRAM_SHAPES = 20_000


def svm_predictor(
    train: Features, queries: np.ndarray, *, standardize: bool
) -> Callable[[float], np.ndarray]:
    """Return a function that fits a one-versus-one SVM with a given C and labels `queries`."""
    from sklearn.svm import SVC  # Slow to import, and most commands do without it.

    if len(np.unique(train.labels)) < 2:
        raise InputError("A linear SVM needs training shapes of at least two classes.")
    fit, query = torch.from_numpy(train.vectors), torch.from_numpy(queries)
    # The solution does not depend on the origin, and centred products lose less to rounding.
    spread, mean = torch.std_mean(fit, dim=0, correction=0)
    scale = spread.where(spread > 1e-6, 1.0) if standardize else 1.0
    fit, query = (fit - mean) / scale, (query - mean) / scale
    kernel = "linear"
    if len(fit) <= MAX_GRAM_SHAPES:
        # One matrix product replaces libsvm's slow dot products, for every C.
        kernel, fit, query = "precomputed", fit @ fit.T, query @ fit.T
    fit_rows, query_rows = fit.double().numpy(), query.double().numpy()

    return lambda c: SVC(C=c, kernel=kernel).fit(fit_rows, train.labels).predict(query_rows)


def svm_scorer(
    train: Features, held_out: Features, *, standardize: bool
) -> Callable[[float], dict[str, float]]:
    """Return a function from C to the accuracies on `held_out`."""
    predict = svm_predictor(train, held_out.vectors, standardize=standardize)
    return lambda c: accuracies(predict(c), held_out.labels)


def linear_svm(
    train: Features,
    val: Features,
    test: Features | None = None,
    *,
    c_values: Sequence[float] = C_VALUES,
    standardize: bool = True,
) -> dict[str, float]:
    """Choose C on `val`; given `test`, refit on `train` and `val` together and score that.

    Returns:
        `accuracy` and `mean_class_accuracy`, on `test` or else on `val`, and the chosen `c`.
    """
    score = svm_scorer(train, val, standardize=standardize)
    scores = {c: score(c) for c in sorted(c_values)}
    best = max(scores, key=lambda c: scores[c]["accuracy"])
    del score  # Frees its matrix before the next is built.
    if test is None:
        return {**scores[best], "c": best}
    return {**svm_scorer(train.join(val), test, standardize=standardize)(best), "c": best}
