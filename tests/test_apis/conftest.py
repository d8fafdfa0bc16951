import os
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch

from mv3dmae.datasets.generated import generate_shape


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A narrow multi-view checkpoint, so that no test but one needs the default model's time."""
    before = Path.cwd()
    os.chdir(tmp_path_factory.mktemp("encoder"))
    torch.manual_seed(0)
    tiny.train(tiny.CLASSIFIER, {"train_dataloader.dataset.num_points": 1024})
    path = Path("run/best.pth").absolute()
    os.chdir(before)
    return path


@pytest.fixture
def shapes():
    """Six z-up clouds of each of three classes."""
    for kind in ("bottle", "chair", "table"):
        Path("shapes", kind).mkdir(parents=True)
        for seed in range(6):
            np.save(f"shapes/{kind}/{seed}.npy", generate_shape(kind, 1500, seed)[:, [2, 0, 1]])
    return Path("shapes")
