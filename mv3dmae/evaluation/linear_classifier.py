"""What the linear classifiers on frozen features share: their inputs, and one form of result."""

from typing import NamedTuple

import numpy as np


class Features(NamedTuple):
    """Feature vectors (n, F) and labels (n,)."""

    vectors: np.ndarray
    labels: np.ndarray

    def join(self, other: "Features") -> "Features":
        return Features(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def select(self, rows: np.ndarray | list[int]) -> "Features":
        return Features(self.vectors[rows], self.labels[rows])


class LinearClassifier(NamedTuple):
    """A weight (C, F) and a bias (C,), as a `ClassificationHead` holds them."""

    weight: np.ndarray
    bias: np.ndarray

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """Map (..., F) to (..., C)."""
        return vectors @ self.weight.T + self.bias

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        return self.logits(vectors).argmax(-1)
