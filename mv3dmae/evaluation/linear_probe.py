"""Ridge classifiers on frozen features, with their cross-validation."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from mv3dmae.models.heads.fitted_head import strangeness
from mv3dmae.structures.sections import Section, or_whole

from .linear_classifier import LinearClassifier
from .novelty import class_means, novelty_limit
from .ridge import Ridge

FOLDS = 5
INVERSE_TEMPERATURES = np.geomspace(1, 30, 40)
# Of each fold, so many shapes set the limit of novelty.
MAX_CALIBRATED = 400
Case = tuple[Section, ...]


class Calibrated(NamedTuple):
    """A classifier whose logits are ridge scores times `gain`, and `FittedHead`'s other values."""

    classifier: LinearClassifier
    gain: float
    scales: Tensor
    limit: float


class Probe(NamedTuple):
    """What `fit_probe` found.

    Attributes:
        classifiers: By the optional sections that each reads. Those that read more come first,
            and the last reads none.
        means: Each class's mean feature (C, F).
        scores: Each shape's ridge scores (n, C) while it was held out.
        scored: (n,), false for the shapes that never were.
    """

    classifiers: dict[Case, Calibrated]
    means: Tensor
    scores: np.ndarray
    scored: np.ndarray

    @property
    def sections(self) -> Case:
        """The optional sections that turned out to be of use."""
        return next(iter(self.classifiers))

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Map (n, F) to (n, C), each row by the first classifier whose sections it has."""
        logits = np.zeros((len(features), len(self.means)))
        for sections, calibrated in reversed(self.classifiers.items()):
            usable = _have(features, sections)
            logits[usable] = calibrated.classifier.logits(features[usable])
        return logits


def fit_probe(
    features: np.ndarray,
    labels: np.ndarray,
    sections: Sequence[Section] | None = None,
    needed: Collection[str] = (),
    folds: np.ndarray | None = None,
) -> Probe:
    """Fit features (n, F) with every label from 0 to C; every class counts alike.

    Each fold chooses its own weights for the sections, so the choice does not flatter its score.
    Held-out shapes set the temperature and the limit of novelty.

    Args:
        features, labels, sections: The shapes.
        needed: Names of optional sections that start out as used.
        folds: (n,), as from `assign_folds`.
    """
    sections = or_whole(sections, features)
    folds = assign_folds(labels) if folds is None else folds
    ridge = Ridge(sections, features, labels, folds)
    cases = _cases([section for section in sections[1:] if section.known(features).any()])
    scores = {case: np.zeros((len(labels), labels.max() + 1)) for case in cases}
    for fold in np.unique(folds[folds >= 0]).tolist():
        weights = ridge.choose_weights(folds != fold, needed)
        for case in cases:
            scores[case][folds == fold] = ridge.held_out_scores(weights, case, fold)
    fullest = np.zeros_like(scores[()])
    for case in reversed(cases):
        fullest[_have(features, case)] = scores[case][_have(features, case)]

    everything = np.ones(len(labels), bool)
    weights = ridge.choose_weights(everything, needed)
    used = {section for section, weight in zip(sections, weights, strict=True) if weight}
    reads = sorted({tuple(s for s in case if s in used) for case in cases}, key=_fuller_first)
    held_out = _held_out_calibration(ridge, features, weights, reads)
    described, classifiers = class_means(features, labels, everything, sections), {}
    for read in reads:
        seen, true, strange = held_out[read]
        gain = _inverse_temperature(seen, true)
        weight, bias = ridge.classifier(weights, read)
        scales = described.scales(sections, ridge.shares(weights, read))
        classifier = LinearClassifier(gain * weight, gain * bias)
        classifiers[read] = Calibrated(classifier, gain, scales, novelty_limit(strange))
    return Probe(classifiers, described.means, fullest, folds >= 0)


def _fuller_first(case: Case) -> tuple[int, Case]:
    return -len(case), case


def _held_out_calibration(
    ridge: Ridge, features: np.ndarray, weights: np.ndarray, reads: Sequence[Case]
) -> dict[Case, list[np.ndarray]]:
    """Give each classifier's held-out scores (m, C), labels (m,) and strangeness (m,)."""
    labels, folds = ridge.labels, ridge.folds
    empty: tuple[np.ndarray, ...] = np.zeros((0, labels.max() + 1)), np.zeros(0, int), np.zeros(0)
    found = {read: [empty] for read in reads}
    for fold in np.unique(folds[folds >= 0]).tolist():
        described = class_means(features, labels, folds != fold, ridge.sections)
        members = np.flatnonzero(folds == fold)
        chosen = np.random.default_rng(0).permutation(len(members))[:MAX_CALIBRATED]
        sample = features[members[chosen]].astype(np.float32)
        for read in reads:
            scores = ridge.held_out_scores(weights, read, fold)[chosen]
            scales = described.scales(ridge.sections, ridge.shares(weights, read))
            given = torch.from_numpy(scores), torch.from_numpy(sample)
            strange = strangeness(*given, described.means, scales)
            usable = _have(sample, read)
            true = labels[members[chosen]]
            found[read].append((scores[usable], true[usable], strange.numpy()[usable]))
    return {read: list(map(np.concatenate, zip(*found[read], strict=True))) for read in reads}


def fit_ridge(features: np.ndarray, labels: np.ndarray) -> LinearClassifier:
    """Fit features (n, F) as one section, with no cross-validation."""
    ridge = Ridge(or_whole(None, features), features, labels, np.full(len(labels), -1))
    return ridge.classifier(np.ones(1), ())


def assign_folds(labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Deal each class out to `FOLDS` folds (n,); a class's only shape gets -1, for no fold.

    Shapes of one group (n,) share a fold, unless that group is their whole class.
    """
    folds, rng = np.full(len(labels), -1), np.random.default_rng(0)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        numbers: dict[int, int] = {}
        for group in [] if groups is None else groups[members].tolist():
            numbers.setdefault(group, len(numbers))
        if groups is not None and len(numbers) > 1:
            folds[members] = [numbers[group] % FOLDS for group in groups[members].tolist()]
        elif len(members) > 1:
            folds[members] = np.arange(len(members)) % FOLDS
    return folds


def _cases(optional: Sequence[Section]) -> list[tuple[Section, ...]]:
    """List the sets of sections that a file may have, the fullest first."""
    needs = list(dict.fromkeys(section.needs for section in optional))
    cases = [
        tuple(section for section in optional if has[needs.index(section.needs)])
        for has in product((True, False), repeat=len(needs))
    ]
    return sorted(cases, key=len, reverse=True)


def _have(features: np.ndarray, sections: Sequence[Section]) -> np.ndarray:
    known = [section.known(features) for section in sections]
    return np.all([np.ones(len(features), bool), *known], axis=0)


def _inverse_temperature(scores: np.ndarray, true: np.ndarray) -> float:
    # Soft targets, because a few right answers do not warrant certainty.
    smoothing = 1 / (len(true) + 2)
    targets = (1 - smoothing) * np.eye(scores.shape[1])[true] + smoothing / scores.shape[1]
    return max(INVERSE_TEMPERATURES, key=lambda s: (targets * log_softmax(s * scores, 1)).sum())
