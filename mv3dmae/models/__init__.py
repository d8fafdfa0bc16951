"""Registered models and their parts."""

from .backbones import DETREncoder, TimmTransformer, VisionTransformer
from .descriptors import Appearance, Colour, Descriptor, Outline, Size
from .heads import ClassificationHead, DETRHead, FittedHead, NamesHead, PartHead, PointDecoder
from .interfaces import Backbone, Head, Neck, PointHead, Renderer, Tokenizer
from .losses import ChamferLoss, CrossEntropyLoss, MaskedMSELoss, SetPredictionLoss
from .necks import (
    BackProjection,
    MAEDecoder,
    MvSwin,
    PatchReadout,
    PointFeatures,
    PointNetEncoder,
    TransitionUp,
    ViewReadout,
)
from .point_backbone import PointBackbone
from .renderers import DepthRenderer, RoomRenderer, SplatRenderer, SurfaceRenderer
from .tasks import (
    BaseTask,
    Classifier,
    Detector,
    Embedder,
    MaskedAutoencoder,
    PointAutoencoder,
    PointEmbedder,
    PointLabeller,
    SceneSegmentor,
    Segmentor,
)
from .teacher import TeacherLoss
from .tokenizers import MultiViewTokenizer, PointTokenizer, SetAbstraction, VoxelTokenizer
from .weights_2d import load_2d_weights

__all__ = [
    "Appearance",
    "BackProjection",
    "Backbone",
    "BaseTask",
    "ChamferLoss",
    "ClassificationHead",
    "Classifier",
    "Colour",
    "CrossEntropyLoss",
    "DETREncoder",
    "DETRHead",
    "DepthRenderer",
    "Descriptor",
    "Detector",
    "Embedder",
    "FittedHead",
    "Head",
    "MAEDecoder",
    "MaskedAutoencoder",
    "MaskedMSELoss",
    "MultiViewTokenizer",
    "MvSwin",
    "NamesHead",
    "Neck",
    "Outline",
    "PartHead",
    "PatchReadout",
    "PointAutoencoder",
    "PointBackbone",
    "PointDecoder",
    "PointEmbedder",
    "PointFeatures",
    "PointHead",
    "PointLabeller",
    "PointNetEncoder",
    "PointTokenizer",
    "Renderer",
    "RoomRenderer",
    "SceneSegmentor",
    "Segmentor",
    "SetAbstraction",
    "SetPredictionLoss",
    "Size",
    "SplatRenderer",
    "SurfaceRenderer",
    "TeacherLoss",
    "TimmTransformer",
    "Tokenizer",
    "TransitionUp",
    "ViewReadout",
    "VisionTransformer",
    "VoxelTokenizer",
    "load_2d_weights",
]
