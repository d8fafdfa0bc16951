"""The trunk."""

from .detr_encoder import DETREncoder
from .timm_transformer import TimmTransformer
from .vision_transformer import VisionTransformer

__all__ = ["DETREncoder", "TimmTransformer", "VisionTransformer"]
