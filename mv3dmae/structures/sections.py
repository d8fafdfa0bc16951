"""The parts of a shape's feature, each from one kind of evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

POINTS = "points"


class Section(NamedTuple):
    """A run of a feature's numbers.

    Attributes:
        name: `points`, or a descriptor's key in its model's config.
        start, stop: Its place.
        needs: What a file must have for it: a `surface`, `colour` or `size`. The number at `stop`
            is then 1 if the file had it, and else 0. Every file has `points`.
        weight: How much it counts in a search, and where `fit` starts from.
        learnt: It comes from a network, so its numbers are standardised before they are compared.
    """

    name: str
    start: int
    stop: int
    needs: str = POINTS
    weight: float = 0.5
    learnt: bool = True

    @property
    def end(self) -> int:
        """Where the next section starts."""
        return self.stop if self.needs == POINTS else self.stop + 1

    def values(self, features: np.ndarray) -> np.ndarray:
        return features[..., self.start : self.stop]

    def known(self, features: np.ndarray) -> np.ndarray:
        """Say of features (..., F) whether each has this section."""
        if self.needs == POINTS:
            return np.ones(features.shape[:-1], bool)
        return features[..., self.stop] != 0


def or_whole(sections: Sequence[Section] | None, features: np.ndarray) -> list[Section]:
    """Take features (..., F) of which no sections are known for one."""
    return list(sections or [Section(POINTS, 0, features.shape[-1])])
