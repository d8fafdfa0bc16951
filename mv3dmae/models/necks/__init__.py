"""Parts between the trunk and a head, and encoders of shape codes."""

from .back_projection import BackProjection
from .mae_decoder import MAEDecoder
from .mv_swin import MvSwin
from .patch_readout import PatchReadout
from .point_features import PointFeatures
from .pointnet import PointNetEncoder
from .transition_up import TransitionUp
from .view_readout import ViewReadout

__all__ = [
    "BackProjection",
    "MAEDecoder",
    "MvSwin",
    "PatchReadout",
    "PointFeatures",
    "PointNetEncoder",
    "TransitionUp",
    "ViewReadout",
]
