"""The shipped configs at a size that trains in a second, and ways to run them."""

import copy
import itertools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch

from mv3dmae.cli import main
from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.engine import Runner, load_config
from mv3dmae.registry import MODELS
from mv3dmae.structures.geometry import normalize

ROOT = Path(__file__).parents[1]
SWIN = "mv-swin_base_4xb4-coslr-300e_shapenet55"
MAE = "mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55"
CLASSIFIER = "mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40"
SEGMENTOR = "mv3dmae_vit-base-p16_4xb4-ft-300e_shapenetpart"
EMBEDDER = "mv3dmae_vit-base-p16_svm_modelnet40"
VOXEL_CLASSIFIER = "simple3d_deit-base-group_1xb64-steplr-100e_modelnet40"
POINT_CLASSIFIER = "simple3d_deit-base-point_1xb64-steplr-200e_modelnet40"
POINT_SEGMENTOR = "simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart"
# 18 training, 6 validation and 12 test shapes.
SHAPES = dict(type="GeneratedShapes", train_shapes=4, test_shapes=2, num_points=64)
_names = itertools.count()


def shrink(name, options=None, *, generated=True):
    """Load a shipped config at reduced width, with no 2D weights, by default on generated data."""
    cfg = load_config(name)
    model = cfg.model
    if "backbone" in model:
        model.pretrained = None
        model.backbone.update(
            embed_dims=16, depth=1, added_depth=min(model.backbone.get("added_depth", 0), 1)
        )
        model.pop("teacher", None)
    if "patch_size" in model.get("tokenizer", ()):
        model.tokenizer.patch_size = 8
    if renderer := model.get("tokenizer", model).get("renderer"):
        renderer.image_size = 32
    if "decoder" in model:
        model.decoder.update(embed_dims=16, depth=1, num_heads=2)
    if "shape_encoder" in model:
        model.shape_encoder.out_dims = 16
        model.point_decoder.update(hidden_dims=(16,), num_points=32)
        if model.shape_encoder.type == "MvSwin":
            model.shape_encoder.update(
                embed_dims=8, depths=(2, 1, 1), num_heads=(1, 1, 2), head_dims=4, window_size=4
            )
    for stage in ("train", "val", "test"):
        loader = cfg.get(f"{stage}_dataloader")
        probe = (cfg.get(f"{stage}_cfg") or {}).get("linear_svm")
        for holder in filter(None, (loader, probe)):
            holder.update(batch_size=6, num_workers=0)
            if generated and "dataset" in holder:
                kept = {k: v for k, v in holder.dataset.items() if k in ("split", "pipeline")}
                voxelize = {"pipeline": [dict(type="Voxelize")]} if name == VOXEL_CLASSIFIER else {}
                holder.dataset = {**SHAPES, **kept, **voxelize}
    if cfg.get("train_cfg"):
        cfg.train_cfg.update(max_epochs=1, val_begin=1, val_interval=1)
        cfg.optim_wrapper.optimizer.lr = 1e-3
    cfg.update(load_from=None, precision="fp32", work_dir=str(Path("run").absolute()))
    cfg.allow_fewer_points = True
    cfg.default_hooks.pictures = dict(type="PictureHook", num_samples=0)
    cfg.merge_from_dict(copy.deepcopy(options or {}))
    return cfg


def build(name, options=None):
    """Build a small model in float32, with the layers that start at zero made to count."""
    cfg = shrink(name, options).model
    if "head" in cfg:
        cfg.head.update(
            dict(num_classes=6) if cfg.type == "Classifier" else dict(parts_per_class=[2, 3])
        )
    model = MODELS.build(cfg).eval()
    model.precision = "fp32"
    with torch.no_grad():
        for key, weight in model.named_parameters():
            if weight.abs().max() < 0.02 and weight.ndim == 2 and key.endswith("weight"):
                weight.normal_(std=0.2)
    return model


def clouds(count, num_points=256):
    kinds = itertools.cycle(RECIPES)
    shapes = [normalize(generate_shape(next(kinds), num_points, i)) for i in range(count)]
    return torch.from_numpy(np.stack(shapes))


def runner(name, options=None):
    return Runner.from_cfg(shrink(name, options))


def train(name, options=None):
    run = runner(name, options)
    run.train()
    return run


def write_config(name, options=None, path="config.py"):
    cfg = shrink(name, options)
    Path(path).write_text("".join(f"{key} = {value!r}\n" for key, value in cfg.to_dict().items()))
    return str(Path(path).absolute())


def command(*arguments):
    """Run the `mv3dmae` command in this process."""
    main([str(argument) for argument in arguments])


def start(tool, *arguments, **env):
    """Start one of `tools/` in its own process group; its output goes to `process.log`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = {
        **os.environ,
        "PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")]),
        "PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "CUDA_VISIBLE_DEVICES": "",
        **env,
    }
    log = Path(f"process{next(_names)}.log").absolute()
    program = [sys.executable] if tool.endswith(".py") else []
    with log.open("w") as file:
        process = subprocess.Popen(
            [*program, ROOT / "tools" / tool, *map(str, arguments)],
            env=env,
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    process.log, process.port = log, env["PORT"]
    return process


def finish(process, *, ok=True):
    """Wait for a process, check that it succeeded or failed as expected, and return its output."""
    try:
        process.wait(240)
    finally:
        process.terminate()
    output = process.log.read_text()
    assert (process.returncode == 0) == ok, output
    return output


def wait_for(condition, process):
    deadline = time.monotonic() + 180
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.log.read_text()
        time.sleep(0.02)


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def assert_same_weights(a, b):
    torch.testing.assert_close(weights(a), weights(b), rtol=0, atol=0)


def read_json(path):
    return json.loads(Path(path).read_text())
