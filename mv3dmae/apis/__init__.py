"""The Python interface for a user's own files."""

from mv3dmae.engine import ModelBundle

from .embedding import embed
from .export import export_onnx
from .fitting import FitReport, fit
from .index import ShapeIndex
from .inferencer import Inferencer, get_model, list_models
from .queries import Match
from .views import render_views
from .words import fit_names

__all__ = [
    "FitReport",
    "Inferencer",
    "Match",
    "ModelBundle",
    "ShapeIndex",
    "embed",
    "export_onnx",
    "fit",
    "fit_names",
    "get_model",
    "list_models",
    "render_views",
]
