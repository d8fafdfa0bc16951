"""A section of some features, scaled and in few enough coordinates for a quick ridge fit."""

import numpy as np
import torch
from torch import Tensor

from mv3dmae.structures.sections import Section

# Up to this many shapes the fit is exact. Beyond, it is confined to the span of this many of them.
MAX_LANDMARKS = 3072
# A descriptor that varies less than this over the shapes only shows rounding and sampling.
LEAST_SPREAD = 0.1
JITTER = 1e-5
CHUNK = 1024


class SectionBasis:
    """Fitted to features (n, F).

    Attributes:
        coordinates: (n, D), centred and of mean length about 1; zero where the section is unknown.
    """

    def __init__(self, section: Section, features: np.ndarray) -> None:
        known = np.flatnonzero(section.known(features))
        values = section.values(features)
        chosen = np.random.default_rng(0).permutation(known)[:MAX_LANDMARKS]
        self.landmarks = torch.from_numpy(values[chosen]).float()
        self.mean, self.spread = mean_and_spread(self.landmarks, section.learnt)
        self.landmarks.sub_(self.mean).div_(self.spread)
        self.factor = None
        if len(chosen) < values.shape[1]:
            gram = torch.zeros(len(chosen), len(chosen), dtype=torch.float64)
            for columns in self.landmarks.split(CHUNK, dim=1):  # float32 would round past JITTER.
                gram.addmm_(columns.double(), columns.double().T)
            gram.diagonal().add_(JITTER)
            self.factor = torch.linalg.cholesky(gram).float()
        self.coordinates = torch.zeros(len(features), min(self.landmarks.shape))
        for start in range(0, len(known), CHUNK):
            rows = known[start : start + CHUNK]
            self.coordinates[rows] = self._project(torch.from_numpy(values[rows]).float())

    def _project(self, values: Tensor) -> Tensor:
        values = values.sub_(self.mean).div_(self.spread)
        if self.factor is None:
            return values
        products = self.landmarks @ values.T
        return torch.linalg.solve_triangular(self.factor, products, upper=False).T

    def restore(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        """Turn a weight (D, C) of the coordinates into a weight and a bias of the section."""
        if self.factor is not None:
            mixture = torch.linalg.solve_triangular(self.factor.T, weight, upper=True)
            weight = self.landmarks.T @ mixture
        weight = weight.double() / self.spread[:, None]
        return weight, -self.mean.double() @ weight


def mean_and_spread(values: Tensor, learnt: bool) -> tuple[Tensor, Tensor]:
    """Return the mean (F,) of values (m, F), and what to divide by."""
    if not len(values):
        return torch.zeros(values.shape[1]), torch.ones(values.shape[1])
    spread, mean = torch.std_mean(values, dim=0, correction=0)
    if not learnt:
        return mean, spread.norm().clamp_min(LEAST_SPREAD).expand_as(mean)
    # A few shapes can agree on a feature by chance, so none counts as much steadier than usual.
    floor = float(spread.quantile(0.5)) / 2 or 1.0
    return mean, spread.clamp_min(floor) * len(mean) ** 0.5
