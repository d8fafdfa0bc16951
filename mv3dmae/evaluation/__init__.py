"""Metrics, the linear SVM and few-shot episodes."""

from .linear_classifier import Features, LinearClassifier
from .linear_svm import linear_svm
from .metrics import Accuracy, PartIoU, ReconstructionError
from .scene_metrics import SceneAP, SceneIoU

__all__ = [
    "Accuracy",
    "Features",
    "LinearClassifier",
    "PartIoU",
    "ReconstructionError",
    "SceneAP",
    "SceneIoU",
    "linear_svm",
]
