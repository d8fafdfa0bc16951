"""The records that pass between data sets, models and metrics."""

from .data_sample import ShapeSample
from .input_spec import InputSpec, Prepared
from .picture import Layer, Picture
from .tokens import PointLevel, Tokens

__all__ = ["InputSpec", "Layer", "Picture", "PointLevel", "Prepared", "ShapeSample", "Tokens"]
