"""Registered models and their parts."""

from .backbones import VisionTransformer
from .heads import ClassificationHead, PointDecoder
from .losses import ChamferLoss, MaskedMSELoss
from .necks import MAEDecoder, MvSwin, ViewReadout
from .renderers import DepthRenderer
from .tasks import BaseTask, Classifier, Embedder, MaskedAutoencoder, PointAutoencoder
from .tokenizers import MultiViewTokenizer
from .weights_2d import load_2d_weights

__all__ = [
    "BaseTask",
    "ChamferLoss",
    "ClassificationHead",
    "Classifier",
    "DepthRenderer",
    "Embedder",
    "MAEDecoder",
    "MaskedAutoencoder",
    "MaskedMSELoss",
    "MultiViewTokenizer",
    "MvSwin",
    "PointAutoencoder",
    "PointDecoder",
    "ViewReadout",
    "VisionTransformer",
    "load_2d_weights",
]
