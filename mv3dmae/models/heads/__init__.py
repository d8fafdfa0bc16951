"""Parts that give a task's output."""

from .classification_head import ClassificationHead
from .point_decoder import PointDecoder

__all__ = ["ClassificationHead", "PointDecoder"]
