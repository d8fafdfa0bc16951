"""Training and testing."""

from .bundle import ModelBundle
from .config import load_config
from .eval_loops import TestLoop, ValLoop
from .hooks import CheckpointHook, PictureHook, ThroughputHook
from .optim import LayerDecayConstructor, WarmupCosineLR
from .runner import Runner
from .train_loops import IterTrainLoop, TrainLoop

__all__ = [
    "CheckpointHook",
    "IterTrainLoop",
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
