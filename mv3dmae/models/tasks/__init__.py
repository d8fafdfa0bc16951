"""One model class per task; a method is a config."""

from .base import BaseTask
from .classifier import Classifier
from .detector import Detector
from .embedder import Embedder
from .masked_autoencoder import MaskedAutoencoder
from .point_autoencoder import PointAutoencoder
from .point_embedder import PointEmbedder
from .point_labeller import PointLabeller
from .scene_segmentor import SceneSegmentor
from .segmentor import Segmentor

__all__ = [
    "BaseTask",
    "Classifier",
    "Detector",
    "Embedder",
    "MaskedAutoencoder",
    "PointAutoencoder",
    "PointEmbedder",
    "PointLabeller",
    "SceneSegmentor",
    "Segmentor",
]
