"""Whole runs on the CUDA path, for a real GPU and the null one alike."""

from pathlib import Path

import numpy as np
import scenes
import shipped
import tiny
import torch

from mv3dmae.apis import Inferencer
from mv3dmae.engine import Runner

SPLATS = "mv3dmae_dinov2-small-p14_1xb32-ft-6e_modelnet40"


def small(name, **options):
    options = {"precision": "auto", "compile": False, **options}
    if name in (scenes.ROOMS, scenes.BOXES):
        return scenes.small(name, options)
    if name in (tiny.SEGMENTOR, tiny.POINT_SEGMENTOR, tiny.POINT_CLASSIFIER):
        return tiny.shrink(name, options, generated=False)
    return tiny.shrink(name, options)


def train_resume_test_and_predict(name, **options):
    """Check each of those steps, and return the first runner."""
    shipped.with_data(name)
    first = Runner.from_cfg(small(name, **options))
    first.train()
    assert first.task.precision == "bf16"
    resumed = Runner.from_cfg(small(name, **options, resume=True, **{"train_cfg.max_epochs": 2}))
    resumed.train()
    assert resumed.iter == 2 * first.iter and Path("run/epoch_2.pth").exists()
    assert Runner.from_cfg(small(name, **options, load_from="run")).test()
    assert tiny.read_json("run/result_test.json")["device"] == "cuda"

    inferencer = Inferencer("run")
    assert inferencer.model.data_preprocessor.device.type == "cuda"
    cloud = np.c_[np.random.default_rng(0).random((300, 3)), np.tile([0, 1, 0], (300, 1))]
    (sample,) = inferencer(cloud, category="car" if name == tiny.POINT_SEGMENTOR else None)
    assert not any(value.is_cuda for value in sample.values() if torch.is_tensor(value))
    return first
