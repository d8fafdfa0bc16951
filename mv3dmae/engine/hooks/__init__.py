"""Hooks of the runner."""

from .checkpoint_hook import CheckpointHook
from .loss_balance_hook import LossBalanceHook
from .picture_hook import PictureHook
from .prediction_hook import PredictionHook
from .teacher_photo_hook import TeacherPhotoHook
from .throughput_hook import ThroughputHook

__all__ = [
    "CheckpointHook",
    "LossBalanceHook",
    "PictureHook",
    "PredictionHook",
    "TeacherPhotoHook",
    "ThroughputHook",
]
