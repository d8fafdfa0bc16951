"""Parts that give a task's output."""

from .classification_head import ClassificationHead
from .detr_head import DETRHead
from .fitted_head import FittedHead, NamesHead
from .part_head import PartHead
from .point_decoder import PointDecoder

__all__ = ["ClassificationHead", "DETRHead", "FittedHead", "NamesHead", "PartHead", "PointDecoder"]
