import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
import scenes
import torch
import trimesh
from matplotlib.image import imread
from tiny import command, finish, read_json, start

from mv3dmae.apis import Inferencer
from mv3dmae.engine import Runner
from mv3dmae.models import SetPredictionLoss
from mv3dmae.models.room_blocks import cover_room
from mv3dmae.ops import box_iou_3d
from mv3dmae.structures.boxes import BoxQueries, encode_angles

LEARNING = {
    "optim_wrapper.optimizer": dict(_delete_=True, type="AdamW", lr=2e-2),
    "train_cfg": dict(max_epochs=10, val_interval=10),
}


def test_angles_survive_their_bins():
    yaws = torch.linspace(-3.1, 3.1, 50)
    bins, residuals = encode_angles(yaws, 12)
    assert (
        residuals.abs().max() <= 1 and encode_angles(torch.tensor([math.radians(-50)]), 12)[0] == 10
    )
    one_hot, blank = torch.eye(12)[bins], torch.zeros(50, 3)
    decoded = BoxQueries(None, blank, blank, one_hot, one_hot * residuals[:, None], None).boxes()
    torch.testing.assert_close(decoded[:, 6], yaws)


@pytest.mark.parametrize("seed", range(3))
def test_matching_and_losses_equal_brute_force(seed):
    torch.manual_seed(seed)
    shapes = [(2, 3, 4, size) for size in (4, 3, 3, 12, 12)]
    pred = BoxQueries(*map(torch.rand, shapes), 1 + torch.rand(3, 3))
    boxes, labels = (
        [torch.rand(n, 7) for n in (2, 0, 3)],
        [torch.randint(3, (n,)) for n in (2, 0, 3)],
    )
    total = 0
    for layer in range(2):
        wanted = torch.full((3, 4), 3)
        for scene, (true, classes) in enumerate(zip(boxes, labels, strict=True)):
            guess, shares = pred.boxes()[layer, scene], pred.logits[layer, scene].softmax(1)
            gaps = (guess[:, None, :6] - true[:, :6]).abs() / pred.extents[scene].repeat(2)
            cost = 5 * gaps[..., :3].sum(2) - 3 * box_iou_3d(guess, true, generalized=True)
            cost = cost - shares[:, classes] - 5 * (1 - shares[:, 3:])
            choices = itertools.permutations(range(4), len(true))
            best = min(choices, key=lambda chosen: sum(cost[q, g] for g, q in enumerate(chosen)))
            for g, q in enumerate(best):
                wanted[scene, q], in_bins = classes[g], true[g, 6] / math.radians(30)
                k = round(float(in_bins))
                miss = abs(pred.angle_residuals[layer, scene, q, k] - 2 * (in_bins - k))
                term = 5 * gaps[q, g, :3].sum() + gaps[q, g, 3:].sum()
                term -= 0.1 * pred.angle_logits[layer, scene, q].log_softmax(0)[k]
                total += (term + 0.5 * (miss**2 / 2 if miss < 1 else miss - 0.5)) / 5
        weight = torch.tensor([1, 1, 1, 0.1])
        total += torch.nn.functional.cross_entropy(
            pred.logits[layer].flatten(0, 1), wanted.flatten(), weight
        )
    torch.testing.assert_close(sum(SetPredictionLoss()(pred, boxes, labels).values()), total)


@pytest.mark.parametrize(("side", "overlap"), [(0.1, 2), (3.3, 1), (3.3, 2), (2.0, 3)])
def test_blocks_cover_every_point_and_stay_within_their_column(side, overlap):
    floor = np.r_[np.random.default_rng(0).uniform(0, side, (900, 2)), [[0, 0], [5e4, 5e4]]]
    blocks = list(cover_room(floor, 1.0, overlap, 64))
    assert {i for _, index in blocks for i in index} == set(range(len(floor)))
    assert all(
        len(i) == 64 and np.abs(floor[i] - centre).max() <= 0.5 + 1e-9 for centre, i in blocks
    )
    assert len(blocks) < overlap**2 * (900 / 64 + (side + 1) ** 2 + 1)


def test_a_room_is_learned_shown_and_predicted_from_a_file(capfd):
    scenes.prepare(scenes.ROOMS)
    config = scenes.write(
        scenes.small(scenes.ROOMS, LEARNING | {"default_hooks.pictures.num_samples": 1})
    )
    command("train", config)
    command("test", config, "run", "--show-dir", "shown", "--out", "p.json", "--out-item", "pred")
    assert read_json("run/result_test.json")["metrics"]["miou"] > 90
    expected = read_json("p.json")[0]["pred_labels"]
    assert len(expected) == 450 and imread("shown/00000_Area_5_office_1.png").std() > 0.02
    shown = trimesh.load("shown/00000_Area_5_office_1_predicted.ply")
    assert shown.metadata["_ply_raw"]["vertex"]["data"]["label"].tolist() == expected

    table = np.concatenate(list(scenes.room((5, 1)).values())) + np.array([4e6, 5e6, 300, 0, 0, 0])
    table = np.insert(table, 7, np.nan, axis=0)
    np.savetxt("room.csv", table[:, [3, 4, 5, 0, 1, 2]], "%.3f", ";", header="Red;Green;Blue;X;Y;Z")
    capfd.readouterr()
    command("predict", "run", "room.csv", "--json", "--out-dir", "out", "--precision", "fp32")
    (result,) = json.loads(capfd.readouterr().out)
    assert result["labels"].pop(7) == -1 and result["names"][1] == "floor"
    assert np.mean(np.equal(result["labels"], expected)) > 0.99
    np.testing.assert_allclose(
        trimesh.load("out/room.csv.pred.ply", process=False).vertices,
        table[:, :3],
        atol=1e-6,
        rtol=0,
    )
    np.savetxt("bare.xyz", table[:, :3])
    with pytest.raises(SystemExit, match=r"bare\.xyz: the model needs colours"):
        command("predict", "run", "bare.xyz")


@pytest.mark.parametrize(("name", "precision"), [(scenes.BOXES, "bf16"), (scenes.BASELINE, "fp32")])
def test_a_detector_trains_and_finds_the_same_boxes_anywhere(name, precision, capfd):
    scenes.prepare(name)
    config = scenes.write(scenes.small(name, {"model.min_points": 1}))
    command("train", config, "--precision", precision)
    command(
        "test",
        config,
        "run",
        "--show-dir",
        "shown",
        "--score-thr",
        0,
        "--out",
        "p.json",
        "--out-item",
        "pred",
    )
    assert imread("shown/00000_000000.png").std() > 0.02
    assert Path("shown/00001_000001_true_boxes.ply").exists()
    expected, offset = read_json("p.json")[0], np.array([4e6, 5e6, 0])
    # The published data sets are not cleaned, and this scan has one lone point.
    scan = scenes.scan(0, 2)[0][:, :3] + offset
    (found,) = Inferencer("run", precision="fp32")(scan, clean=False)
    boxes = found.pred_instances_3d.bboxes_3d.numpy() - np.r_[offset, 0, 0, 0, 0]
    assert len(boxes) >= 10
    np.testing.assert_allclose(boxes, expected["boxes"], atol=1e-3)
    capfd.readouterr()
    command(
        "predict",
        "run",
        "data/sunrgbd/points/000000.bin",
        "--no-clean",
        "--json",
        "--score-thr",
        0,
        "--out-dir",
        "out",
    )
    best = json.loads(capfd.readouterr().out)[0]["boxes"][0]
    assert best["score"] == pytest.approx(max(expected["scores"]), abs=0.01)
    assert len(list(Path("out").iterdir())) == 3
    with pytest.raises(SystemExit, match="Detector; only classifiers and embedders"):
        command("export", "run", "--out", "no.onnx")


def test_empty_scenes_neither_crash_nor_hang_two_ranks():
    command("create-data", "sunrgbd", "--root-path", scenes.raw_sunrgbd(counts=(0, 0, 0, 1, 0, 0)))
    options = {"train_dataloader.batch_size": 1, "train_dataloader.dataset.split": "trainval"}
    config = scenes.write(scenes.small(scenes.BOXES, options | {"model.min_points": 1}))
    finish(start("dist_train.sh", config, 2, "--no-validate"))
    finish(start("dist_test.sh", config, "run", 2))
    on_two = read_json("run/result_test.json")["metrics"]
    command("test", config, "run")
    assert read_json("run/result_test.json")["metrics"] == pytest.approx(on_two)
    silent = scenes.small(scenes.BOXES, {"model.min_objectness": 1.0, "load_from": "run"})
    assert Runner.from_cfg(silent).test()["ap25"] == 0


@pytest.mark.parametrize("name", ["own_rooms", "own_rooms_rgb", "own_boxes"])
def test_own_scenes_need_only_a_config(name):
    classes, offset = ["Dark oak", "acc", "wall"], np.array([4e6, 5e6, 0])
    for split, seed in itertools.product(("train", "Test"), range(4)):
        stem = Path("mine", split, f"scan{seed}")
        stem.parent.mkdir(parents=True, exist_ok=True)
        if name == "own_boxes":
            points, boxes = scenes.scan(seed, 2)
            rows = [
                ";".join([c, *map(str, b + np.r_[offset, 0, 0, 0, 0])])
                for c, b in zip(classes, boxes, strict=False)
            ]
            header = "\ufeffclass;x;y;z;length;width;height;yaw"
            stem.with_suffix(".boxes").write_text(
                "\r\n".join([header, *rows, ""]).replace(".", ",")
            )
        else:
            points = np.concatenate(list(scenes.room(seed).values()))
            stem.with_suffix(".labels").write_text(
                "\n".join(["dark oak"] * 150 + ["1"] * 150 + ["wall"] * 149 + ["-1"])
            )
        np.save(stem, np.c_[points[:, :3] + offset, points[:, 3:]])
    mine = dict(dataset=dict(classes=classes, data_root="mine"))
    cfg = scenes.small(name, {f"{stage}_dataloader": mine for stage in ("train", "val", "test")})
    run = Runner.from_cfg(cfg)
    item = run.test_dataloader.dataset[0, 0]
    truth = item["data_samples"].eval_ann_info
    if name == "own_boxes":
        points, boxes = scenes.scan(0, 2)
        centres = truth["gt_bboxes_3d"].gravity_center - item["inputs"]["points"][0]
        np.testing.assert_allclose(centres, boxes[:, :3] - points[0, :3], atol=1e-5)
    else:
        assert np.bincount(truth["pts_semantic_mask"]).tolist() == [150, 150, 149, 1]
    run.train()
    cfg.load_from = "run"
    assert any(key.endswith("/acc") for key in Runner.from_cfg(cfg).test())
    assert Inferencer("run")("mine/Test/scan0.npy")[0].points[0, 0] > 3e6
