import gc
import json
import weakref
from pathlib import Path

import numpy as np
import pytest
import scenes
import tiny
import torch
import trimesh
from tiny import command

from benchmarks import dirt
from mv3dmae.apis import Inferencer, ModelBundle, ShapeIndex, fit
from mv3dmae.datasets import InputPipeline, PartFolder, SceneFolder, ShapeFolder
from mv3dmae.datasets.generated import generate_shape
from mv3dmae.engine.checkpoint import to_plain
from mv3dmae.errors import InputError
from mv3dmae.fileio.voxels import read_voxels
from mv3dmae.registry import MODELS

CHAIR = generate_shape("chair", 1500, 99)[:, [2, 0, 1]].astype(float)
ROOM = np.concatenate([*scenes.room(0).values()])


def soiled(rows):
    """Put two zero rows first and two strays last, one of them 3 m below."""
    strays = rows[:2].copy()
    strays[:, :3] = rows[:, :3].min(0) + np.array([[0, 0, -3], [25, 0, 0]])
    return np.r_[np.zeros_like(strays), rows, strays]


def untrained(name, classes, **head):
    config = to_plain(scenes.small(name).model) | {"pretrained": None}
    config["head"] |= head
    task = MODELS.build(config).eval()
    return ModelBundle(task, {"model": config}, InputPipeline(spec=task.input_spec), classes)


def printed(capfd, *arguments):
    capfd.readouterr()
    command(*arguments, "--json")
    return json.loads(capfd.readouterr().out)


def test_every_command_answers_as_for_the_clean_cloud_and_says_so(encoder, shapes, capfd, caplog):
    np.save("clean.npy", CHAIR)
    np.savetxt("dirty.txt", np.c_[np.arange(1504), soiled(CHAIR)])
    reading = ["--columns", "_", "x", "y", "z", "--units", "mm", "--up", "z"]
    message = "dirty.txt: left out 4 points (2 at 0 0 0, 2 stray)."
    np.save("shapes/chair/0.npy", soiled(np.load("shapes/chair/0.npy")))
    report = fit(shapes, "m.pth", model=encoder, up="z")
    assert report.left_out == {Path("shapes/chair/0.npy"): {"zeros": 2, "strays": 2}}

    command("index", shapes, "--out", "index", "--model", "m.pth")
    for asked in (["predict", "m.pth"], ["search", "index"]):
        (clean,) = printed(capfd, *asked, "clean.npy")
        (dirty,) = printed(capfd, *asked, "dirty.txt", *reading)
        assert clean["left_out"] == {} and caplog.messages[-1] == message
        assert dirty == clean | {"path": "dirty.txt", "left_out": {"zeros": 2, "strays": 2}}
    for name, suffix in (("embed", "npz"), ("render", "png")):
        caplog.clear()
        command(name, "dirty.txt", "--out", f"out.{suffix}", "--model", "m.pth", *reading)
        assert caplog.messages == [message]
    (raw,) = printed(capfd, "predict", "m.pth", "dirty.txt", *reading, "--no-clean")
    assert raw["left_out"] == {}
    with pytest.raises(InputError, match="Unknown unit 'yd'"):
        Inferencer("m.pth")(shapes, units="yd", failures=[])


def test_an_index_embeds_again_only_for_other_options(encoder, shapes):
    index = ShapeIndex.create("index", model=encoder)
    options = [{}, {"units": "mm"}, {"clean": False}, {"clean": False}, {}]
    assert [index.update(shapes / "chair", **given).embedded for given in options] == [
        6,
        0,
        6,
        0,
        0,
    ]


def test_a_mesh_keeps_its_floor_and_its_points_lose_it():
    floor = trimesh.Trimesh(
        [[-2, -2, 0], [2, -2, 0], [2, 2, 0], [-2, 2, 0]], [[0, 1, 2], [0, 2, 3]]
    )
    mesh = floor + trimesh.creation.icosphere().apply_translation((0, 0, 1))
    mesh.export("mesh.ply")
    trimesh.PointCloud(trimesh.sample.sample_surface(mesh, 3000, seed=0)[0]).export("scan.ply")
    pipeline = InputPipeline()
    assert pipeline.prepare("mesh.ply").left_out == pipeline.prepare(mesh).left_out == {}
    share = 16 / (16 + 4 * np.pi)
    assert pipeline.prepare("scan.ply").left_out == {"ground": pytest.approx(3000 * share, 0.05)}


def test_own_shapes_are_cleaned_for_training():
    Path("mine/chair").mkdir(parents=True)
    scan = soiled(dirt.with_floor(CHAIR, np.random.default_rng(0)))
    np.save("mine/chair/0.npy", scan)
    np.savetxt("mine/chair/0.labels", scan[:, 2] > 0, "%d")
    expected = InputPipeline().prepare(scan, trace=True)
    assert expected.valid[2:1502].mean() > 0.9 and not expected.valid[1502:].any()
    given = {"data_root": "mine", "split": "trainval"}
    assert len(ShapeFolder(**given)[0]["inputs"]["points"]) == expected.valid.sum()
    assert len(ShapeFolder(**given, clean=False)[0]["inputs"]["points"]) == len(scan)
    parts = PartFolder(**given, parts={"chair": ["low", "high"]}).read(0)
    np.testing.assert_array_equal(parts["points"], scan[expected.valid])
    np.testing.assert_array_equal(parts["point_labels"], parts["points"][:, 2] > 0)

    np.save("mine/chair/clean.npy", scan[expected.valid])
    command("voxelize", "mine", "grids")
    np.testing.assert_array_equal(*map(read_voxels, Path("grids").glob("chair/*.binvox")))


def test_a_rooms_labels_cover_every_row_and_ignore_dirt_and_unit():
    model = Inferencer(untrained(scenes.ROOMS, list("abc"), parts_per_class=[3]), precision="fp32")
    in_cm = soiled(ROOM) * (100, 100, 100, 1, 1, 1)
    (clean,), (dirty,) = model(ROOM), model(in_cm, units="cm")
    labels = clean.pred_pts_seg.pts_semantic_mask.tolist()
    assert model.report(dirty)["labels"] == [-1, -1, *labels, -1, -1]
    np.testing.assert_array_equal(dirty.points, in_cm[:, :3])
    with pytest.raises(InputError, match="likely cm"):
        model(in_cm)

    # Thinned points are true ones, and take their neighbours' labels.
    patch = ROOM[200] + np.random.default_rng(0).normal(0, 0.05, (3000, 6)) * (1, 1, 0, 0, 0, 0)
    (dense,) = model(np.r_[ROOM, patch])
    assert dense.left_out["crowded"] > 2000 and dense.pred_pts_seg.pts_semantic_mask.min() >= 0


def test_boxes_come_in_the_files_unit_and_replace_no_foreign_file(capfd):
    untrained(scenes.BOXES, ["crate"], num_classes=1).save("boxes.pth")
    np.save("m.npy", ROOM)
    np.save("mm.npy", soiled(ROOM)[:, :3] * 1000)
    asked = ["predict", "boxes.pth", "--score-thr", "0", "--precision", "fp32"]
    found = printed(capfd, *asked, "m.npy") + printed(capfd, *asked, "mm.npy", "--units", "mm")
    metres, millimetres = ([b["centre"] + b["size"] for b in each["boxes"]] for each in found)
    assert metres and np.allclose(np.multiply(metres, 1000), millimetres, atol=1)

    Path("out").mkdir()
    Path("out/m.npy.pred.png").write_text("mine")
    with pytest.raises(SystemExit, match=r"m\.npy\.pred\.png exists"):
        printed(capfd, *asked, "m.npy", "m.npy", "--out-dir", "out")
    assert len(json.loads(capfd.readouterr().out)) == 2
    assert Path("out/m.npy.pred.png").read_text() == "mine"
    assert [path.name for path in Path("out").glob("m.npy.pred*")] == ["m.npy.pred.png"]


def test_own_scenes_are_cleaned_and_converted_and_may_not_outnumber_the_queries():
    Path("scans/train").mkdir(parents=True)
    np.save("scans/train/hall.npy", soiled(ROOM)[:, :3] * 100)
    Path("scans/train/hall.boxes").write_text("crate -1950 750 0 50 40 30 0\n" * 9)
    pipeline = scenes.small(scenes.BOXES).test_dataloader.dataset.pipeline
    given = {"data_root": "scans", "classes": ["crate"], "annotations": "boxes"}
    given |= {"split": "trainval", "pipeline": pipeline}
    with pytest.raises(InputError, match="likely cm"):
        SceneFolder(**given)
    item = (dataset := SceneFolder(**given, units="cm"))[0]
    size = np.ptp(item["inputs"]["points"].numpy(), axis=0)
    np.testing.assert_allclose(size, (1.8, 1.4, 2.5), atol=0.1)
    source, place = dataset.places["hall"]
    boxes = source.get_data_info(place)["ann_info"]["gt_bboxes_3d"]
    assert boxes.dims[0].tolist() == pytest.approx([0.5, 0.4, 0.3])
    detector = untrained(scenes.BOXES, ["crate"], num_classes=1).task
    learnt = scenes.small(scenes.BOXES).train_dataloader.dataset.pipeline
    items = {"predict": item, "loss": SceneFolder(**given | {"pipeline": learnt}, units="cm")[0]}
    for mode, item in items.items():
        with pytest.raises(InputError, match="hall has 9 boxes, and the detector 8 queries"):
            detector(item["inputs"]["points"][None], [item["data_samples"]], mode)


@pytest.mark.parametrize("where", ["pipeline", "model"])
def test_an_input_that_runs_out_of_memory_fails_alone(where, encoder, monkeypatch):
    model, failures = Inferencer(encoder, precision="fp32"), []
    clouds = list(tiny.clouds(4, 1024))
    expected = [sample.pred_score for sample in model(clouds)]
    run, step, seen = InputPipeline.run, model.model.val_step, []

    def greedy_run(self, *arguments):
        seen.append(None)
        return np.empty(2**60, np.uint8) if len(seen) == 3 else run(self, *arguments)

    def greedy_step(data):
        is_greedy = any(sample.sample_idx == 2 for sample in data["data_samples"])
        return torch.empty(2**60, dtype=torch.uint8) if is_greedy else step(data)

    if where == "pipeline":
        monkeypatch.setattr(InputPipeline, "run", greedy_run)
    else:
        monkeypatch.setattr(model.model, "val_step", greedy_step)
    samples = model(clouds, failures=failures)
    assert [sample.sample_idx for sample in samples] == [0, 1, 3]
    assert len(failures) == 1 and "too large for the free memory" in str(failures[0])
    for sample in samples:
        torch.testing.assert_close(sample.pred_score, expected[sample.sample_idx])


def test_a_failure_holds_none_of_its_input(encoder):
    line, failures = np.linspace((1, 1, 1), (2, 2, 2), 100), []
    alive = weakref.ref(line)
    assert Inferencer(encoder)(line, failures=failures) == []
    del line
    gc.collect()
    assert alive() is None and "on one line" in str(failures[0])
