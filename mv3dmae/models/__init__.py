"""Registered models and their parts."""

from .backbones import DETREncoder, TimmTransformer, VisionTransformer
from .heads import ClassificationHead, DETRHead, PartHead, PointDecoder
from .interfaces import Backbone, Head, Neck, PointHead, Renderer, Tokenizer
from .losses import ChamferLoss, CrossEntropyLoss, MaskedMSELoss, SetPredictionLoss
from .necks import (
    BackProjection,
    MAEDecoder,
    MvSwin,
    PatchReadout,
    PointNetEncoder,
    TransitionUp,
    ViewReadout,
)
from .point_backbone import PointBackbone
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
from .teacher import TeacherLoss
from .tokenizers import MultiViewTokenizer, PointTokenizer, SetAbstraction, VoxelTokenizer
from .weights_2d import load_2d_weights

__all__ = [
    "BackProjection",
    "Backbone",
    "BaseTask",
    "ChamferLoss",
    "ClassificationHead",
    "Classifier",
    "CrossEntropyLoss",
    "DETREncoder",
    "DETRHead",
    "DepthRenderer",
    "Detector",
    "Embedder",
    "Head",
    "MAEDecoder",
    "MaskedAutoencoder",
    "MaskedMSELoss",
    "MultiViewTokenizer",
    "MvSwin",
    "Neck",
    "PartHead",
    "PatchReadout",
    "PointAutoencoder",
    "PointBackbone",
    "PointDecoder",
    "PointHead",
    "PointNetEncoder",
    "PointTokenizer",
    "Renderer",
    "SceneSegmentor",
    "Segmentor",
    "SetAbstraction",
    "SetPredictionLoss",
    "SplatRenderer",
    "TeacherLoss",
    "TimmTransformer",
    "Tokenizer",
    "TransitionUp",
    "ViewReadout",
    "VisionTransformer",
    "VoxelTokenizer",
    "load_2d_weights",
]
