"""Training losses."""

from .cross_entropy import CrossEntropyLoss
from .reconstruction import ChamferLoss, MaskedMSELoss
from .set_prediction import SetPredictionLoss

__all__ = ["ChamferLoss", "CrossEntropyLoss", "MaskedMSELoss", "SetPredictionLoss"]
