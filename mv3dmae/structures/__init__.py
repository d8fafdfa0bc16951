"""The records that pass between data sets, models and metrics."""

from .data_sample import ShapeSample
from .tokens import PointLevel, Tokens

__all__ = ["PointLevel", "ShapeSample", "Tokens"]
