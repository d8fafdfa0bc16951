"""The share of a training step that is spent waiting for data."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.engine import Runner, load_config
from mv3dmae.engine.config import drop_stage

from .inputs import write_rooms, write_shapes, write_voxels

# The quickest shipped step of each kind, since those leave the least time for loading.
CONFIGS = {
    "views": "mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40",
    "voxels": "simple3d_deit-tiny-group-weights_1xb32-coslr-2e_modelnet10",
    "voxelised": "simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet40",
    "points": "simple3d_deit-tiny-point_1xb32-coslr-30e_modelnet40",
    "rooms": "simple3d_deit-tiny-point_1xb8-coslr-20e_s3dis",
}
STEPS = 12


def loading_shares() -> dict[str, float]:
    """Train each config briefly on generated files, with its own pipeline and workers."""
    shares = {}
    for kind, name in CONFIGS.items():
        with tempfile.TemporaryDirectory() as folder:
            shares[kind] = _share(name, kind, Path(folder))
    return shares


def _share(name: str, kind: str, folder: Path) -> float:
    cfg = load_config(name, {"model.pretrained": None, "load_from": None, "log_level": "ERROR"})
    for stage in ("val", "test"):
        drop_stage(cfg, stage)
    data, count = cfg.train_dataloader.dataset, 2 * STEPS * cfg.train_dataloader.batch_size
    cfg.work_dir, data.data_root = str(folder / "run"), str(folder / "data")
    if kind == "rooms":
        write_rooms(folder / "data", 4, 100_000)
    elif kind == "voxels":
        write_voxels(folder / "data", count)
    else:
        write_shapes(folder / "data", count, ".npy", 1024)
        data.type = "ShapeFolder"
    runner: Any = Runner.from_cfg(cfg)
    optimizer, batches = (
        runner.build_optim_wrapper(cfg.optim_wrapper),
        iter(runner.train_dataloader),
    )
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        batch = next(batches)
        loaded = time.perf_counter()
        runner.model.train_step(batch, optimizer)["loss"].item()
        times.append((loaded - start, time.perf_counter() - start))
    waiting, whole = np.sum(times[2:], axis=0)
    return float(waiting / whole)
