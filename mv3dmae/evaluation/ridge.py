"""Ridge regression on the sections of frozen features, for any folds and weights."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from mv3dmae.structures.sections import POINTS, Section

from .linear_classifier import LinearClassifier
from .section_basis import SectionBasis
from .section_weights import PENALTY, choose_weights


class Ridge:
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

    def shares(self, weights: np.ndarray, case: Sequence[Section]) -> np.ndarray:
        """Scale the weights (S,) of `points` and of a case's other sections to a sum of 1."""
        weights = weights * [s.needs == POINTS or s in case for s in self.sections]
        return weights / weights.sum()

    def _solve(self, weights: np.ndarray, case: Sequence[Section], without: int | None) -> Tensor:
        """Return the weight (D + 1, C) from all folds but one, for `points` and a case's others."""
        weights = self.shares(weights, case)
        if (key := (*weights, without)) not in self.solved:
            shares = np.repeat(weights, self.widths)
            used = torch.from_numpy(np.r_[np.flatnonzero(shares), len(shares)])
            gram = sum(gram for fold, gram in self.grams.items() if fold != without)
            moments = sum(sums for fold, sums in self.moments.items() if fold != without)
            assert isinstance(gram, Tensor) and isinstance(moments, Tensor)
            gram = gram[used][:, used] if len(used) < len(gram) else gram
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
