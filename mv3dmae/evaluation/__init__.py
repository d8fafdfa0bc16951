"""Metrics and the linear SVM."""

from .linear_svm import Features, linear_svm
from .metrics import Accuracy, ReconstructionError

__all__ = ["Accuracy", "Features", "ReconstructionError", "linear_svm"]
