"""Training and testing."""

from .bundle import ModelBundle
from .config import load_config
from .hooks import CheckpointHook, PictureHook, ThroughputHook
from .loops import TestLoop, TrainLoop, ValLoop
from .optim import LayerDecayConstructor, WarmupCosineLR
from .runner import Runner

__all__ = [
    "CheckpointHook",
    "LayerDecayConstructor",
    "ModelBundle",
    "PictureHook",
    "Runner",
    "TestLoop",
    "ThroughputHook",
    "TrainLoop",
    "ValLoop",
    "WarmupCosineLR",
    "load_config",
]
