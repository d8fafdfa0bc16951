"""Ridge classifiers on frozen features, as the weights of linear layers."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from mv3dmae.structures.sections import POINTS, Section, or_whole

from .linear_classifier import LinearClassifier
from .section_basis import SectionBasis
from .section_weights import PENALTY, choose_weights

FOLDS = 5
INVERSE_TEMPERATURES = np.geomspace(1, 30, 40)


class Probe(NamedTuple):
    """What `fit_probe` found.

    Attributes:
        classifiers: By the optional sections that each reads. Those that read more come first,
            and the last reads none.
        true, predicted: The labels of the shapes in the cross-validation.
    """

    classifiers: dict[tuple[Section, ...], LinearClassifier]
    true: np.ndarray
    predicted: np.ndarray

    @property
    def sections(self) -> tuple[Section, ...]:
        """The optional sections that turned out to be of use."""
        return next(iter(self.classifiers))

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Map (n, F) to (n, C), each row by the first classifier whose sections it has."""
        logits = self.classifiers[()].logits(features)
        for sections, classifier in reversed(list(self.classifiers.items())[:-1]):
            usable = _have(features, sections)
            logits[usable] = classifier.logits(features[usable])
        return logits


def fit_probe(
    features: np.ndarray,
    labels: np.ndarray,
    sections: Sequence[Section] | None = None,
    needed: Collection[str] = (),
) -> Probe:
    """Fit features (n, F) with every label from 0 to C; every class counts alike.

    Each fold chooses its own weights for the sections, so the choice does not flatter its score.
    Those named in `needed` start out as used. Held-out scores set the temperature.
    """
    sections, folds = or_whole(sections, features), assign_folds(labels)
    ridge = _Ridge(sections, features, labels, folds)
    cases = _cases([section for section in sections[1:] if section.known(features).any()])
    scores = {case: np.zeros((len(labels), labels.max() + 1)) for case in cases}
    for fold in range(folds.max() + 1):
        weights = ridge.choose_weights(folds != fold, needed)
        for case in cases:
            scores[case][folds == fold] = ridge.held_out_scores(weights, case, fold)

    predicted = np.zeros_like(labels)
    for case in reversed(cases):
        usable = _have(features, case)
        predicted[usable] = scores[case][usable].argmax(1)

    weights = ridge.choose_weights(np.ones(len(labels), bool), needed)
    used = {section for section, weight in zip(sections, weights, strict=True) if weight}
    classifiers = {}
    for case in cases:
        if (read := tuple(section for section in case if section in used)) not in classifiers:
            rows = _have(features, read) & (folds >= 0)
            scale = _inverse_temperature(scores.get(read, scores[case])[rows], labels[rows])
            weight, bias = ridge.classifier(weights, read)
            classifiers[read] = LinearClassifier(scale * weight, scale * bias)
    ordered = dict(sorted(classifiers.items(), key=lambda item: -len(item[0])))
    return Probe(ordered, labels[folds >= 0], predicted[folds >= 0])


def fit_ridge(features: np.ndarray, labels: np.ndarray) -> LinearClassifier:
    """Fit features (n, F) as one section, with no cross-validation."""
    ridge = _Ridge(or_whole(None, features), features, labels, np.full(len(labels), -1))
    return ridge.classifier(np.ones(1), ())


def assign_folds(labels: np.ndarray) -> np.ndarray:
    """Deal each class out to `FOLDS` folds (n,); a class's only shape gets -1, for no fold."""
    folds, rng = np.full(len(labels), -1), np.random.default_rng(0)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        if len(members) > 1:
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


class _Ridge:
    """The normal equations of each fold, from which any folds and sections can be solved for."""

    def __init__(
        self,
        sections: Sequence[Section],
        features: np.ndarray,
        labels: np.ndarray,
        folds: np.ndarray,
    ) -> None:
        self.sections, self.labels, self.folds = sections, labels, folds
        self.bases = [SectionBasis(section, features) for section in sections]
        self.widths = [basis.coordinates.shape[1] for basis in self.bases]
        counts = np.bincount(labels)
        roots = torch.from_numpy(len(labels) / (len(counts) * counts[labels])).float().sqrt()
        targets = torch.eye(len(counts))[labels] * roots[:, None]
        self.grams, self.moments = {}, {}
        for fold in np.unique(folds).tolist():
            design = self._design(folds == fold).mul_(roots[folds == fold, None])
            self.grams[fold] = design.T @ design
            self.moments[fold] = design.T @ targets[folds == fold]
        self.solved: dict[tuple[object, ...], Tensor] = {}

    def _design(self, rows: np.ndarray) -> Tensor:
        """Return the coordinates (m, D + 1) of the marked shapes, and a 1 for the intercept."""
        columns = [basis.coordinates[rows] for basis in self.bases]
        return torch.cat([*columns, torch.ones(int(rows.sum()), 1)], dim=1)

    def choose_weights(self, rows: np.ndarray, needed: Collection[str]) -> np.ndarray:
        coordinates = [basis.coordinates for basis in self.bases]
        return choose_weights(self.sections, coordinates, np.where(rows, self.labels, -1), needed)

    def _solve(self, weights: np.ndarray, case: Sequence[Section], without: int | None) -> Tensor:
        """Return the weight (D + 1, C) from all folds but one, for `points` and a case's others."""
        weights = weights * [s.needs == POINTS or s in case for s in self.sections]
        if (key := (*weights, without)) not in self.solved:
            shares = np.repeat(weights / weights.sum(), self.widths)
            used = torch.from_numpy(np.r_[np.flatnonzero(shares), len(shares)])
            gram = sum(gram for fold, gram in self.grams.items() if fold != without)
            moments = sum(sums for fold, sums in self.moments.items() if fold != without)
            assert isinstance(gram, Tensor) and isinstance(moments, Tensor)
            gram = gram[used][:, used]
            gram.diagonal()[:-1] += torch.from_numpy(PENALTY / shares[shares > 0])
            self.solved[key] = torch.zeros_like(moments)
            self.solved[key][used] = torch.cholesky_solve(
                moments[used], torch.linalg.cholesky(gram)
            )
        return self.solved[key]

    def held_out_scores(
        self, weights: np.ndarray, case: Sequence[Section], fold: int
    ) -> np.ndarray:
        return (self._design(self.folds == fold) @ self._solve(weights, case, fold)).numpy()

    def classifier(self, weights: np.ndarray, case: Sequence[Section]) -> LinearClassifier:
        solution = self._solve(weights, case, None)
        weight = np.zeros((solution.shape[1], self.sections[-1].end))
        bias = solution[-1].double().numpy().copy()
        parts = solution[:-1].split(self.widths)
        for section, basis, part in zip(self.sections, self.bases, parts, strict=True):
            of_section, offset = basis.restore(part)
            weight[:, section.start : section.stop] = of_section.T.numpy()
            bias += offset.numpy()
        return LinearClassifier(weight, bias)
