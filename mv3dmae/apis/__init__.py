"""The Python interface for a user's own files."""

from mv3dmae.engine import ModelBundle

from .duplicates import Duplicates, find_duplicates
from .embedding import embed
from .exploring import explore
from .export import export_onnx
from .fit_report import FitReport
from .fitting import fit
from .index import ShapeIndex
from .inferencer import Inferencer, get_model, list_models
from .point_encoders import point_encoder
from .point_fitting import PointFitReport, fit_points
from .queries import Match
from .views import render_views
from .words import fit_names

__all__ = [
    "Duplicates",
    "FitReport",
    "Inferencer",
    "Match",
    "ModelBundle",
    "PointFitReport",
    "ShapeIndex",
    "embed",
    "explore",
    "export_onnx",
    "find_duplicates",
    "fit",
    "fit_names",
    "fit_points",
    "get_model",
    "list_models",
    "point_encoder",
    "render_views",
]
