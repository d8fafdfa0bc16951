"""Training losses."""

from .reconstruction import ChamferLoss, MaskedMSELoss
from .set_prediction import SetPredictionLoss

__all__ = ["ChamferLoss", "MaskedMSELoss", "SetPredictionLoss"]
