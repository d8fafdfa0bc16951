"""Steps of a data pipeline."""

from .points import NormalizePoints, RandomStretch, RandomTurn, SamplePoints

__all__ = ["NormalizePoints", "RandomStretch", "RandomTurn", "SamplePoints"]
