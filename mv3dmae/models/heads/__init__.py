"""Parts that give a task's output."""

from .classification_head import ClassificationHead
from .detr_head import DETRHead
from .fallback_head import FallbackHead
from .part_head import PartHead
from .point_decoder import PointDecoder

__all__ = ["ClassificationHead", "DETRHead", "FallbackHead", "PartHead", "PointDecoder"]
