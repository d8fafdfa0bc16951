"""One model class per task; a method is a config."""

from .base import BaseTask
from .classifier import Classifier
from .detector import Detector
from .embedder import Embedder
from .masked_autoencoder import MaskedAutoencoder
from .point_autoencoder import PointAutoencoder
from .scene_segmentor import SceneSegmentor
from .segmentor import Segmentor

__all__ = [
    "BaseTask",
    "Classifier",
    "Detector",
    "Embedder",
    "MaskedAutoencoder",
    "PointAutoencoder",
    "SceneSegmentor",
    "Segmentor",
]
