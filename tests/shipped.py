"""The shipped configs as they are, with small data sets in the places where they look for them."""

import gc
from collections.abc import Mapping
from pathlib import Path

import layouts
import scenes
from mmengine.hooks import Hook
from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

from mv3dmae.engine import Runner, load_config
from mv3dmae.engine.config import all_datasets, drop_stage

LAYOUTS = {
    "ModelNet": layouts.modelnet_packed,
    "ShapeNet55": layouts.shapenet55,
    "ScanObjectNN": layouts.scanobjectnn,
    "ShapeNetPart": layouts.shapenetpart,
    "PCN": layouts.pcn,
    "VoxelFolder": layouts.voxel_folders,
    "ShapeNetV2Voxels": layouts.shapenet_v2,
    "ShapeFolder": layouts.modelnet_folders,
    "PhotoFolder": layouts.photos,
    "PartFolder": layouts.labelled_points,
    "S3DIS": lambda root: scenes.prepare("s3dis"),
    "SUNRGBD": lambda root: scenes.prepare("sunrgbd"),
    "SceneFolder": scenes.own_scans,
}


def with_data(name):
    """Load a config and write its data sets. They are sparse, and no earlier stage has run."""
    cfg = load_config(name, {"allow_fewer_points": True, "load_from": None})
    for dataset in all_datasets(cfg):
        if not (root := Path(dataset["data_root"])).exists():
            LAYOUTS[dataset["type"]](root)
        if dataset["type"] == "PartFolder":
            dataset["parts"] = dict(a=["low", "high"])
        if dataset["type"] == "SceneFolder":
            dataset["classes"] = list(scenes.SURFACES)
    return cfg


def outline(config, key=""):
    """Reduce a config to all but its numbers. Widths remain, and whether there are workers."""
    if isinstance(config, Mapping):
        parts = ((name, outline(value, name)) for name, value in sorted(config.items()))
        return tuple(part for part in parts if part[1] is not None)
    if isinstance(config, list | tuple):
        return tuple(map(outline, config))
    if key == "num_workers":
        return config > 0
    is_number = type(config) in (int, float) and key != "embed_dims"
    return None if is_number or key in ("work_dir", "load_from") else config


class Stop(Exception):
    pass


class StopAfter(Hook):
    """Calls `observe(runner)` after each step, and ends the run after `steps`."""

    priority = "LOWEST"

    def __init__(self, steps, observe):
        self.steps, self.observe, self.seen = steps, observe, []

    def after_train_iter(self, runner, **_):
        self.seen.append(self.observe(runner))
        if len(self.seen) == self.steps:
            raise Stop


def stop_workers():
    """Left to the garbage collector, each worker of a loader takes five seconds to stop."""
    for thing in gc.get_objects():
        if type(thing) is _MultiProcessingDataLoaderIter:
            thing._shutdown_workers()


def take_steps(cfg, steps, observe):
    """Train for `steps`, with no validation or saving, and return what `observe` gave for each."""
    drop_stage(cfg, "val")
    cfg.default_hooks.checkpoint = None
    runner = Runner.from_cfg(cfg)
    runner.register_hook(hook := StopAfter(steps, observe))
    try:
        runner.train()
    except Stop:
        return hook.seen
    finally:
        stop_workers()
    raise AssertionError(f"The run ended after {len(hook.seen)} steps.")
