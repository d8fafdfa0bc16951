"""Registered models and their parts."""

from .backbones import DETREncoder, VisionTransformer
from .heads import ClassificationHead, DETRHead, PartHead, PointDecoder
from .losses import ChamferLoss, MaskedMSELoss, SetPredictionLoss
from .necks import (
    BackProjection,
    MAEDecoder,
    MvSwin,
    PatchReadout,
    PointNetEncoder,
    TransitionUp,
    ViewReadout,
)
from .renderers import DepthRenderer, SplatRenderer
from .tasks import (
    BaseTask,
    Classifier,
    Detector,
    Embedder,
    MaskedAutoencoder,
    PointAutoencoder,
    SceneSegmentor,
    Segmentor,
)
from .tokenizers import MultiViewTokenizer, PointTokenizer, SetAbstraction, VoxelTokenizer
from .weights_2d import load_2d_weights

__all__ = [
    "BackProjection",
    "BaseTask",
    "ChamferLoss",
    "ClassificationHead",
    "Classifier",
    "DETREncoder",
    "DETRHead",
    "DepthRenderer",
    "Detector",
    "Embedder",
    "MAEDecoder",
    "MaskedAutoencoder",
    "MaskedMSELoss",
    "MultiViewTokenizer",
    "MvSwin",
    "PartHead",
    "PatchReadout",
    "PointAutoencoder",
    "PointDecoder",
    "PointNetEncoder",
    "PointTokenizer",
    "SceneSegmentor",
    "Segmentor",
    "SetAbstraction",
    "SetPredictionLoss",
    "SplatRenderer",
    "TransitionUp",
    "ViewReadout",
    "VisionTransformer",
    "VoxelTokenizer",
    "load_2d_weights",
]
