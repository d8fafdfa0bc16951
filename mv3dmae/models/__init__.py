"""Registered models and their parts."""

from .backbones import VisionTransformer
from .heads import ClassificationHead, PartHead, PointDecoder
from .losses import ChamferLoss, MaskedMSELoss
from .necks import BackProjection, MAEDecoder, MvSwin, PointNetEncoder, TransitionUp, ViewReadout
from .renderers import DepthRenderer
from .tasks import BaseTask, Classifier, Embedder, MaskedAutoencoder, PointAutoencoder, Segmentor
from .tokenizers import MultiViewTokenizer, PointTokenizer, VoxelTokenizer
from .weights_2d import load_2d_weights

__all__ = [
    "BackProjection",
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
    "PartHead",
    "PointAutoencoder",
    "PointDecoder",
    "PointNetEncoder",
    "PointTokenizer",
    "Segmentor",
    "TransitionUp",
    "ViewReadout",
    "VisionTransformer",
    "VoxelTokenizer",
    "load_2d_weights",
]
