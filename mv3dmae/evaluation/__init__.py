"""Metrics, the linear SVM and few-shot episodes."""

from .linear_svm import Features, linear_svm
from .metrics import Accuracy, PartIoU, ReconstructionError
from .scene_metrics import SceneAP, SceneIoU

__all__ = [
    "Accuracy",
    "Features",
    "PartIoU",
    "ReconstructionError",
    "SceneAP",
    "SceneIoU",
    "linear_svm",
]
