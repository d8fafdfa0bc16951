"""How much each section of a feature should count, by leaving one training shape out at a time."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from mv3dmae.structures.sections import POINTS, Section

# For features of mean length 1. Fixed, so that a few shapes need not both choose and measure it.
PENALTY = 0.1
FACTORS = (0, 1, 4, 16)
MAX_SHAPES = 600
# A shape counts as half wrong when two classes tie, and as right once it leads by a few of these.
MARGIN = 0.08
# A change must put this share of the shapes right, and by so many standard errors. Colour and size
# need more: they often go with a class by accident, and say nothing of the next file.
LEAST_GAIN = 0.01
EVIDENCE = {"surface": 1.0, "colour": 2.0, "size": 2.0}


def choose_weights(
    sections: Sequence[Section],
    coordinates: Sequence[Tensor],
    labels: np.ndarray,
    needed: Collection[str] = (),
) -> np.ndarray:
    """Return weights (S,) for the sections, each given as centred coordinates (n, D).

    Shapes with the label -1 are left out. The sections of form start out as used, as do the
    `needed` ones.
    """
    present = [bool(values.any()) for values in coordinates]
    at_first = [s.needs in (POINTS, "surface") or s.name in needed for s in sections]
    weights = np.array([section.weight for section in sections]) * present * at_first
    weights[0] = sections[0].weight
    rows = _sample(labels)
    if not any(present[1:]) or len(np.unique(labels[rows])) < 2:
        return weights
    grams = torch.stack([values[rows] @ values[rows].T for values in coordinates])
    errors = _left_out_errors(grams, weights, labels[rows])
    optional = [index for index in range(1, len(sections)) if present[index]]
    while True:  # The best change first, so that chance in one section cannot pre-empt another.
        changes = []
        for index, factor in product(optional, FACTORS):
            changed = weights.copy()
            changed[index] = factor * sections[index].weight
            if changed[index] == weights[index]:
                continue
            gains = errors - _left_out_errors(grams, changed, labels[rows])
            noise = gains.std() / len(gains) ** 0.5
            if gains.mean() > max(LEAST_GAIN, EVIDENCE[sections[index].needs] * noise):
                changes.append((gains, changed))
        if not changes:
            return weights
        gains, weights = max(changes, key=lambda change: change[0].mean())
        errors -= gains


def _sample(labels: np.ndarray) -> np.ndarray:
    """Choose about `MAX_SHAPES` rows, as evenly as may be among the classes of two or more."""
    classes, counts = np.unique(labels[labels >= 0], return_counts=True)
    classes, rng = classes[counts > 1][: MAX_SHAPES // 2], np.random.default_rng(0)
    each = MAX_SHAPES // max(len(classes), 1)
    chosen = [rng.permutation(np.flatnonzero(labels == label))[:each] for label in classes]
    return np.concatenate([np.empty(0, int), *chosen])


def _left_out_errors(grams: Tensor, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Score each shape (n,) from 0, right, to 1, by a ridge classifier of all the others."""
    kernel = torch.tensordot(torch.from_numpy(weights / weights.sum()).float(), grams, 1)
    kernel += 1  # The intercept.
    kernel.diagonal().add_(PENALTY)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel))
    true = torch.from_numpy(labels[:, None] == np.unique(labels))
    scores = true.float() - inverse @ true.float() / inverse.diagonal()[:, None]
    lead = scores[true] - scores.masked_fill(true, -torch.inf).amax(1)
    return torch.sigmoid(-lead / MARGIN).numpy()
