"""The records that pass between data sets, models and metrics."""

from .data_sample import ShapeSample
from .tokens import Tokens

__all__ = ["ShapeSample", "Tokens"]
