"""Metrics, the linear SVM and few-shot episodes."""

from .linear_svm import Features, linear_svm
from .metrics import Accuracy, PartIoU, ReconstructionError

__all__ = ["Accuracy", "Features", "PartIoU", "ReconstructionError", "linear_svm"]
