"""The trunk."""

from .detr_encoder import DETREncoder
from .vision_transformer import VisionTransformer

__all__ = ["DETREncoder", "VisionTransformer"]
