"""The Python interface."""

from .export import export_onnx
from .fitting import FitReport, fit
from .index import Match, ShapeIndex
from .inferencer import Inferencer
from .zoo import get_model, list_models

__all__ = [
    "FitReport",
    "Inferencer",
    "Match",
    "ShapeIndex",
    "export_onnx",
    "fit",
    "get_model",
    "list_models",
]
