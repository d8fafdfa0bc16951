"""Parts between the trunk and a head."""

from .mae_decoder import MAEDecoder
from .mv_swin import MvSwin
from .view_readout import ViewReadout

__all__ = ["MAEDecoder", "MvSwin", "ViewReadout"]
