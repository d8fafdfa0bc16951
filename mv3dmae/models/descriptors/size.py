"""A shape's true size."""

from collections.abc import Sequence

import numpy as np

from mv3dmae.registry import MODELS
from mv3dmae.structures.surface import Surface

from .base import Descriptor

# Quantiles of a Cauchy law. The product of two descriptions then falls as the ratio of the two
# lengths to the power of -4, to a half at 19%.
FREQUENCIES = 4 * np.tan((np.arange(24) + 0.5) / 25 * np.pi / 2)
# A flat shape is this thick, as a share of its length.
THINNEST = 0.005


@MODELS.register_module()
class Size(Descriptor):
    """Waves in the logarithm of each side of the shape's box, which a linear classifier can cut.

    Args:
        limits: In millimetres. A longest side outside them is taken to be in another unit, and
            then counts as unknown.
    """

    needs = "size"
    weight = 0.5
    out_dims = 3 * 2 * len(FREQUENCIES)

    def __init__(self, *, limits: Sequence[float] | None = None) -> None:
        super().__init__()
        self.low, self.high = limits or (0.0, np.inf)

    def knows(self, surface: Surface) -> bool:
        return surface.size is not None and self.low < surface.size.max() < self.high

    def describe(self, surface: Surface) -> np.ndarray:
        assert surface.size is not None
        sides = surface.size.clip(THINNEST * surface.size.max())
        phases = np.outer(np.log(sides), FREQUENCIES).ravel()
        return np.r_[np.sin(phases), np.cos(phases)] / len(phases) ** 0.5

    def doubt(self, surface: Surface) -> str | None:
        if surface.size is None or self.knows(surface):
            return None
        return (
            f"would be {surface.size.max():.3g} mm long, where the model expects {self.low:.3g} to "
            f"{self.high:.3g} mm. It may be in other units, so its size was ignored; give --units."
        )
