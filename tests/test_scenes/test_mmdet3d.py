"""mmdet3d's configs, models, transforms and losses here, and this package's backbone there."""

import os
import shutil
import subprocess
import sys
from ctypes.util import find_library

import mmengine.runner
import numpy as np
import pytest
import scenes
import tiny
import torch
import trimesh
from mmengine.registry import DefaultScope

from mv3dmae.apis import Inferencer
from mv3dmae.datasets import InputPipeline
from mv3dmae.datasets.transforms.mmdet3d_steps import names_a_point_transform
from mv3dmae.engine import Runner, load_config
from mv3dmae.errors import InputError
from mv3dmae.ops import pointnet2
from mv3dmae.registry import MODELS
from mv3dmae.scene_support import import_mmdet3d

SEGMENTOR = tiny.ROOT / "projects/mmdet3d_segmentor/config.py"


def on_small_rooms():
    """Write generated rooms, and return the options that fit a config of mmdet3d's to them."""
    scenes.prepare("s3dis")
    loader = dict(batch_size=5, num_workers=0, persistent_workers=False)
    options = {"train_dataloader": loader, "train_cfg.max_epochs": 2, "train_cfg.val_interval": 2}
    options |= {f"{stage}_dataloader": dict(loader, batch_size=1) for stage in ("val", "test")}
    options["train_dataloader.dataset.pipeline.3.num_points"] = 256
    options["model.test_cfg"] = dict(num_points=256, block_size=3.0, sample_rate=1.0)
    return options | {"work_dir": "run", "default_hooks.checkpoint.interval": 1}


def test_our_backbone_trains_in_mmdet3ds_segmentor_in_either_runner():
    options = on_small_rooms() | {"model.backbone.backbone": dict(depth=1, early_exit=True)}
    stock = mmengine.runner.Runner.from_cfg(load_config(SEGMENTOR, options | {"work_dir": "stock"}))
    stock.train()
    assert type(stock.model).__name__ == "EncoderDecoder3D" and 0 < stock.val()["acc"] <= 1
    deit = MODELS.build(stock.cfg.model.backbone)
    deit.init_weights()
    start, end = (m.backbone.blocks[0].mlp.fc1.weight for m in (deit, stock.model.backbone))
    assert 0 < (start - end).abs().max() < 0.02

    exact = Runner.from_cfg(load_config(SEGMENTOR, options | {"precision": "fp32"}))
    assert exact.task.backbone.precision == "fp32"

    load_config(SEGMENTOR, options).dump("mine.py")
    tiny.command("train", "mine.py")
    tiny.command("test", "mine.py", "run")
    assert 0 < tiny.read_json("run/result_test.json")["metrics"]["acc"] <= 1


def test_a_fresh_process_builds_that_segmentor_from_its_file():
    script = (
        "import mv3dmae.registry, mmengine; from mmengine.registry import MODELS;"
        f"model = mmengine.Config.fromfile({str(SEGMENTOR)!r}).model;"
        "MODELS.build(dict(model, _scope_='mmdet3d'))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_mmdet3ds_own_pointnet2_trains_and_resumes_with_nothing_compiled():
    options = on_small_rooms() | {"model.backbone.num_points": (64, 32, 16, 8)}
    name = "mmdet3d::pointnet2/pointnet2_ssg_2xb16-cosine-50e_s3dis-seg.py"
    load_config(name, options).dump("theirs.py")
    tiny.command("train", "theirs.py")
    tiny.command("train", "theirs.py", "--resume", "run/epoch_1.pth", "--work-dir", "again")
    assert not tiny.weights("run/epoch_1.pth")["decode_head.conv_seg.weight"].equal(
        tiny.weights("run/epoch_2.pth")["decode_head.conv_seg.weight"]
    )
    tiny.assert_same_weights("run/epoch_2.pth", "again/epoch_2.pth")


def test_mmcvs_operators_match_brute_force():
    points, centres, features = torch.rand(2, 40, 3), torch.rand(2, 5, 3), torch.rand(2, 4, 40)
    distances = torch.cdist(centres, points)
    nearest = distances.topk(3, largest=False)
    found, index = pointnet2.three_nn(centres, points)
    torch.testing.assert_close((found, index.long()), tuple(nearest))
    assert pointnet2.knn(3, points, centres).transpose(1, 2).equal(index)
    weights = torch.rand(2, 5, 3)
    blend = torch.zeros(2, 5, 40).scatter(2, nearest.indices, weights)
    torch.testing.assert_close(
        pointnet2.three_interpolate(features, index, weights), features @ blend.mT
    )
    ball = pointnet2.ball_query(0, 0.8, 2, points, centres)
    assert ball[1, 3].tolist() == (distances[1, 3] < 0.8).nonzero()[:2, 0].tolist()


def test_the_backbone_serves_pointnet2s_head_and_builds_in_mmdet3ds_scope():
    backbone = load_config(SEGMENTOR).model.backbone | {"pretrained": None}
    backbone["backbone"] |= dict(embed_dims=16, depth=1)
    registry = import_mmdet3d("registry").MODELS
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        head = dict(type="PointNet2Head", fp_channels=((4, 8),), channels=8, num_classes=5)
        backbone, head = registry.build(backbone), registry.build(head)
    assert head(backbone(torch.rand(2, 64, 9))).shape == (2, 5, 64)


def test_mmdet3ds_transforms_turn_a_shape_about_its_up_axis_with_its_normals_and_labels():
    steps = [
        dict(type="mmdet3d.PointSample", num_points=100),
        dict(
            type="GlobalRotScaleTrans",
            _scope_="mmdet3d",
            rot_range=[1, 1],
            scale_ratio_range=[2, 2],
        ),
        dict(type="mmdet3d.RandomFlip3D", sync_2d=False, flip_ratio_bev_horizontal=1.0),
    ]
    ball = trimesh.creation.icosphere(2).vertices
    given = {"points": ball, "normals": ball, "point_labels": np.arange(len(ball))}
    out = InputPipeline(steps).run(given, "y")
    np.testing.assert_allclose(out["points"][:, 1], 2 * ball[out["point_labels"], 1], atol=1e-5)
    np.testing.assert_allclose(out["points"], 2 * out["normals"], atol=1e-4)
    assert np.abs(out["points"] - 2 * ball[out["point_labels"]]).max() > 1
    with pytest.raises(InputError, match="ObjectRangeFilter needs more than a shape's points"):
        boxes = dict(type="mmdet3d.ObjectRangeFilter", point_cloud_range=[0, 0, 0, 1, 1, 1])
        InputPipeline([boxes]).run(given, "y")


def test_a_model_with_other_libraries_steps_and_loss_trains_and_predicts():
    sample = [dict(type="mmdet3d.PointSample", num_points=32)]
    options = {f"{stage}_dataloader.dataset.pipeline": sample for stage in ("train", "test")}
    options["model.head.loss"] = dict(type="mmdet.CrossEntropyLoss", loss_weight=0.0)
    options["model.data_preprocessor"] = dict(type="ShapePreprocessor")
    run = tiny.train(tiny.CLASSIFIER, options)
    assert run.message_hub.get_scalar("train/loss").max() == 0
    assert Inferencer("run").prepare(tiny.clouds(1)[0]).shape == (32, 3)


def test_a_model_that_only_trains_keeps_its_density_and_drops_mmcvs_random_steps():
    double = dict(type="mmdet3d.GlobalRotScaleTrans", rot_range=[0, 0], scale_ratio_range=[2, 2])
    steps = [
        dict(type="mmdet3d.PointSample", num_points=32),
        dict(type="RandomApply", transforms=double, prob=1.0),
        dict(type="RandomChoice", transforms=[[double, dict(type="RandomMirror")], double]),
    ]
    ball = trimesh.creation.icosphere(2).vertices
    points = InputPipeline(steps).run({"points": ball}, "y")["points"]
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), [4] * 32, atol=1e-4)
    unused = {
        f"{stage}_{part}": None
        for stage in ("val", "test")
        for part in ("cfg", "dataloader", "evaluator")
    }
    options = {
        "train_dataloader.dataset.pipeline": steps,
        "default_hooks.checkpoint.save_best": None,
    }
    tiny.train(tiny.CLASSIFIER, options | unused)
    points = Inferencer("run").prepare(ball)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), [1] * 32, atol=1e-4)


def test_a_stored_point_transform_may_not_carry_other_steps():
    step = dict(type="mmdet3d.PointSample", num_points=32)
    assert names_a_point_transform(step)
    assert not names_a_point_transform(step | {"transforms": [dict(type="LoadPointsFromFile")]})


SHOW = """
import numpy as np, open3d, torch
from mv3dmae.structures import Layer
from mv3dmae.visualization.viewer import show_layers

def photograph(window):
    np.save("window.npy", window.capture_screen_float_buffer(True))
    destroy(window)

destroy = open3d.visualization.Visualizer.destroy_window
open3d.visualization.Visualizer.destroy_window = photograph
points = np.random.default_rng(0).random((20_000, 3))
box = Layer(points, None, torch.tensor([[0.5, 0.5, 0.5, 1.1, 1.1, 1.1, 0]]), np.array([2]))
show_layers({"true": Layer(points, np.ones(len(points), int)), "predicted": box}, "room", 0.1)
"""


@pytest.mark.skipif(
    not (shutil.which("xvfb-run") and find_library("usb-1.0")),
    reason="needs Xvfb, and the system libraries of Open3D",
)
def test_the_viewer_draws_each_layer_in_a_window():
    env = os.environ | {"PYTHONPATH": str(tiny.ROOT)}
    command = ["xvfb-run", "-a", "-s", "-screen 0 1280x720x24", sys.executable, "-c", SHOW]
    subprocess.run(command, env=env, check=True)
    red, green, blue = np.load("window.npy").transpose(2, 0, 1)
    orange_points, green_wires = (red > 0.9) & (blue < 0.2), (green > 2 * red) & (green > 2 * blue)
    assert orange_points.sum() > 10_000 and green_wires.sum() > 200
    assert orange_points.nonzero()[1].mean() < green_wires.nonzero()[1].mean()
