"""Training losses."""

from .reconstruction import ChamferLoss, MaskedMSELoss

__all__ = ["ChamferLoss", "MaskedMSELoss"]
