"""What a fitted head needs in order to tell shapes of its classes from strangers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mv3dmae.structures.sections import Section

from .section_basis import mean_and_spread

# The share of held-out shapes that may count as unknown, and the margin if they are too few to say.
UNKNOWN_SHARE, FEW_MARGIN = 0.04, 1.1
MAX_SHAPES = 1500


class ClassMeans(NamedTuple):
    """Each class's mean feature (C, F), and what standardises each section (F,)."""

    means: Tensor
    spreads: Tensor

    def scales(self, sections: Sequence[Section], shares: np.ndarray) -> Tensor:
        """Return the factors (F,) that give each section its share (S,) of a squared distance."""
        scales = torch.zeros_like(self.spreads)
        for section, share in zip(sections, shares, strict=True):
            places = slice(section.start, section.stop)
            scales[places] = share**0.5 / self.spreads[places]
        return scales


def class_means(
    features: np.ndarray, labels: np.ndarray, rows: np.ndarray, sections: Sequence[Section]
) -> ClassMeans:
    """Describe the classes by a sample of the marked `rows` (n,) of features (n, F)."""
    count, rng = labels.max() + 1, np.random.default_rng(0)
    each = max(MAX_SHAPES // count, 10)
    members = (np.flatnonzero(rows & (labels == label)) for label in range(count))
    chosen = np.concatenate([rng.permutation(indices)[:each] for indices in members])
    sample = features[chosen]
    means, spreads = torch.zeros(count, features.shape[1]), torch.ones(features.shape[1])
    for section in sections:
        known, places = section.known(sample), slice(section.start, section.stop)
        values = torch.from_numpy(section.values(sample)[known]).float()
        mean, spreads[places] = mean_and_spread(values, section.learnt)
        owners = torch.from_numpy(labels[chosen][known] == np.arange(count)[:, None]).float()
        means[:, places] = mean + owners @ (values - mean) / owners.sum(1, True).clamp_min(1)
    return ClassMeans(means, spreads)


def novelty_limit(held_out: np.ndarray) -> float:
    """Return the strangeness that a new member exceeds at most `UNKNOWN_SHARE` of the time."""
    if not len(held_out):
        return 0.0
    rank = math.ceil((len(held_out) + 1) * (1 - UNKNOWN_SHARE))
    ordered = np.sort(held_out)
    return float(ordered[rank - 1] if rank <= len(ordered) else FEW_MARGIN * ordered[-1])
