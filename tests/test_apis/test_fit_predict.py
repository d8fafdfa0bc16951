import json
import shutil
from pathlib import Path

import layouts
import numpy as np
import pytest
import tiny
import torch
import trimesh
from matplotlib.image import imread
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from sklearn.datasets import make_blobs
from tiny import command

from mv3dmae.apis import Inferencer, fit, get_model, list_models
from mv3dmae.datasets import Canonicalize
from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.engine import Runner
from mv3dmae.errors import InputError
from mv3dmae.evaluation.linear_probe import fit_probe

FITTED_FORMAT_1 = Path(__file__).parent / "data" / "fitted_format_1.ckpt"


def chair(seed=99, count=1500):
    return generate_shape("chair", count, seed)[:, [2, 0, 1]]


def printed_json(capfd, *arguments):
    capfd.readouterr()
    command(*arguments, "--json")
    return json.loads(capfd.readouterr().out)


@pytest.mark.parametrize("pose", ["upright", "any", "fixed"])
@pytest.mark.parametrize(("kind", "count"), list(zip(RECIPES, (200, 1024, 5000) * 2, strict=True)))
@pytest.mark.parametrize("square_up", [False, True])
def test_the_canonical_cloud_ignores_pose_units_and_order(pose, kind, count, square_up):
    rng, cloud = np.random.default_rng(0), generate_shape(kind, count, 0)
    turn = {"upright": Rotation.from_euler("y", 2.2), "any": Rotation.from_rotvec([1, 2, 3])}
    moved = rng.permutation(turn.get(pose, Rotation.identity()).apply(cloud)) * 25.4 + 4e6
    canonical = Canonicalize(pose=pose, square_up=square_up)
    a, b = (canonical({"points": points})["points"] for points in (cloud, moved))
    assert a.shape == b.shape == (1024, 3)
    assert (KDTree(a).query(b)[0] < 1e-6).mean() > 0.97


@pytest.mark.parametrize("pose", ["upright", "any"])
@pytest.mark.parametrize("cloud", [[[1, 2, 3]], [[1, 2, 3]] * 9, [[0, 0, 0], [0, 1, 0]], np.eye(3)])
def test_degenerate_clouds_have_a_canonical_form(pose, cloud):
    points = Canonicalize(pose=pose, square_up=True)({"points": np.array(cloud, float)})["points"]
    assert points.shape == (1024, 3) and np.abs(points).max() <= 1.001


def test_the_probe_is_calibrated_and_scores_only_held_out_shapes():
    features, labels = make_blobs(900, 20, centers=3, cluster_std=14, random_state=0)
    probe = fit_probe(features[:300].astype(np.float32), labels[:300])
    shares = torch.from_numpy(probe.logits(features[300:])).softmax(1).numpy()
    accuracy = np.mean(shares.argmax(1) == labels[300:])
    assert 0.6 < accuracy < 0.98 and shares.max(1).mean() == pytest.approx(accuracy, abs=0.06)
    noise = fit_probe(np.random.default_rng(0).random((200, 500), np.float32), np.arange(200) % 2)
    assert np.mean(noise.scores.argmax(1) == np.arange(200) % 2) < 0.62


def test_fit_then_predict_whatever_the_facing_units_and_format(encoder, shapes, capfd):
    Path("shapes/chair/README.txt").write_text("Notes")
    Path("shapes/chair/._0.npy").write_text("Notes")
    shutil.copy("shapes/chair/0.npy", "shapes/chair/0 (copy).npy")
    command("fit", shapes, "--out", "m.pth", "--model", encoder, "--up", "z")
    out = capfd.readouterr().out
    assert "100.0% of 18 shapes (5-fold cross-validation)" in out and "2 chair  0 6 0" in out

    turned = Rotation.from_euler("z", 1.0).apply(chair())
    Path("new").mkdir()
    np.save("new/a.npy", chair())
    np.savetxt("new/b.CSV", turned[::-1] * 1000 + 4e6, "%.6f", ",", header="x,y,z")
    trimesh.PointCloud(generate_shape("chair", 1500, 99)).export("new/c.glb")
    results = printed_json(
        capfd, "predict", "m.pth", "new", "--out-dir", "out", "--precision", "fp32"
    )
    assert [(r["path"], r["label"], r["up"]) for r in results] == [
        ("new/a.npy", "chair", "z"),
        ("new/b.CSV", "chair", "z"),
        ("new/c.glb", "chair", "y"),
    ]
    assert [r["score"] for r in results] == pytest.approx([results[0]["score"]] * 3, abs=0.01)
    assert imread("out/a.npy.pred.png").std() > 0.02
    assert len(trimesh.load("out/a.npy.pred.ply").vertices) == 1024


@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
def test_test_folders_are_scored_and_never_trained_on(layout, encoder, shapes):
    for path in list(shapes.glob("*/*.npy")):
        kind, split = path.parent.name, "Test" if int(path.stem) > 3 else "train"
        swapped = {"chair": "table", "table": "chair"}.get(kind, kind) if split == "Test" else kind
        folder = Path("split", layout.format(kind=swapped, split=split))
        folder.mkdir(parents=True, exist_ok=True)
        path.rename(folder / path.name)
    report = fit("split", "m.pth", model=encoder, up="z")
    assert (
        report.confusion.tolist() == [[2, 0, 0], [0, 0, 2], [0, 2, 0]] and report.trained_on == 12
    )


def test_finetuning_trains_the_encoder_and_holds_shapes_out(encoder, shapes, capfd):
    report = fit(shapes, "m.pth", model=encoder, up="z", finetune_epochs=2)
    assert "Epoch(train) [2][8/8]" in capfd.readouterr().out  # However few the shapes are.
    assert (report.trained_on, report.confusion.sum()) == (18, 3 if report.finetuned else 18)
    key = "backbone.norm.weight"
    assert tiny.weights("m.pth")[key].equal(tiny.weights(encoder)[key]) != report.finetuned
    assert Inferencer("m.pth")(torch.from_numpy(chair()))[0].pred_class == "chair"


def test_bad_files_are_listed_and_the_rest_is_done(encoder, shapes, capfd):
    Path("shapes/chair/empty.ply").touch()
    Path("shapes/table/cut.off").write_text("OFF\n8 6 0\n0 0 0\n")
    Path("shapes/table/gone.obj").symlink_to("nowhere")
    listed = (
        r"(?s)3 failures.*empty\.ply: the file is empty.*cut\.off: truncated.*gone\.obj: No such"
    )
    with pytest.raises(SystemExit, match=listed):
        command("fit", shapes, "--out", "m.pth", "--model", encoder)
    with pytest.raises(SystemExit, match=listed):
        printed_json(capfd, "predict", "m.pth", shapes)
    assert len(json.loads(capfd.readouterr().out)) == 18
    for _ in range(2):  # The second run must not take the first one's output for a shape.
        with pytest.raises(SystemExit, match=listed):
            command("embed", shapes, "--out", "shapes/f.npz", "--model", "m.pth")
    with np.load("shapes/f.npz") as stored:
        alone = Inferencer("m.pth")
        expected = alone.model.embed(
            {"points": torch.from_numpy(alone.prepare(stored["paths"][7]))[None]}
        )
        assert stored["paths"][7] == "shapes/chair/1.npy" and len(stored["features"]) == 18
        np.testing.assert_allclose(stored["features"][7], expected[0].detach(), atol=0.05)


def test_no_output_replaces_a_users_own_file(encoder, shapes):
    shutil.copy(encoder, "trained.pth")
    with pytest.raises(InputError, match="not a fitted model"):
        fit(shapes, "trained.pth", model=encoder)
    np.savez("shapes/cloud.npz", points=chair(), features=np.ones(3))
    with pytest.raises(SystemExit, match="exists and is not this command"):
        command("embed", shapes, "--out", "shapes/cloud.npz", "--model", encoder)
    with pytest.raises(InputError, match="two or more classes"):
        fit(shapes / "chair", "m.pth", model=encoder)


@pytest.mark.parametrize("name", [tiny.POINT_CLASSIFIER, tiny.VOXEL_CLASSIFIER, tiny.MAE])
def test_any_checkpoint_serves_and_ignores_point_order(name, shapes, capfd):
    points_only = {"model.tokenizer.in_channels": 3} if name == tiny.POINT_CLASSIFIER else {}
    tiny.train(name, {**points_only, "train_dataloader.dataset.num_points": 1024})
    model = Inferencer("run", precision="fp32")
    cloud = chair(count=20_000)
    a, b = (model.prepare(c) for c in (cloud, cloud[::-1] * 3 + 50))
    # Rounding may swap two farthest points that are nearly as far.
    assert np.isclose(a, b, atol=1e-3).mean() > (0.95 if points_only else 0.9999)
    (result,) = printed_json(capfd, "predict", "run", "shapes/chair/0.npy", "--out-dir", "out")
    assert result.keys() & {"label", "chamfer"} and len(list(Path("out").iterdir())) == 2
    assert fit(shapes, "m.pth", model="run", up="z").accuracy > 70


def test_own_parts_need_only_a_config(capfd):
    for seed in range(8):
        stem = Path("mine/lamp", "train" if seed < 6 else "test", str(seed))
        stem.parent.mkdir(parents=True, exist_ok=True)
        points = generate_shape("lamp", 300, seed)[:, [2, 0, 1]]
        names = np.where(points[:, 2] > 0, "Shade", "foot")
        points[3] = np.nan
        np.savetxt(stem.with_suffix(".xyz"), points)
        stem.with_suffix(".labels").write_text("\r\n".join(["part", *names, ""]))
    mine = dict(dataset=dict(data_root="mine", parts=dict(lamp=["foot", "shade"])))
    options = {f"{stage}_dataloader": mine for stage in ("train", "val", "test")}
    options |= {
        "optim_wrapper.optimizer.lr": 0.03,
        "train_cfg": dict(max_epochs=25, val_interval=25),
    }
    Runner.from_cfg(tiny.shrink("own_parts", options, generated=False)).train()
    (result,) = printed_json(capfd, "predict", "run", "mine/lamp/test/7.xyz", "--out-dir", "out")
    assert result["labels"][3] == -1 and result["names"] == ["foot", "shade"]
    assert np.mean(np.equal(result["labels"], names == "Shade")) > 0.85
    assert len(trimesh.load("out/7.xyz.pred.ply", process=False).vertices) == 300


def test_a_mesh_gets_a_part_label_for_each_vertex():
    cfg = tiny.shrink(tiny.SEGMENTOR, generated=False)
    layouts.shapenetpart(Path(cfg.train_dataloader.dataset.data_root))
    Runner.from_cfg(cfg).train()
    mesh = trimesh.creation.icosphere(1)
    mesh.export("ball.off")
    (result,) = Inferencer("run")("ball.off")
    np.testing.assert_allclose(result.points, mesh.vertices, atol=1e-6)
    assert len(result.pred_pts_seg.pts_semantic_mask) == 42


def test_copies_in_other_formats_and_predictions_are_not_held_out(encoder, shapes):
    Path("shapes/chair/text").mkdir()
    for path in list(shapes.glob("chair/*.npy")):
        np.savetxt(f"shapes/chair/text/scan{path.stem}.xyz", np.load(path) * 1000, "%.3f")
    trimesh.PointCloud(chair()).export("shapes/table/0.npy.pred.ply")
    report = fit(shapes, "m.pth", model=encoder, up="z")
    assert report.confusion.sum(1).tolist() == [6, 6, 6]
    assert fit(shapes, "n.pth", model="m.pth").up == "z" != fit(shapes, "m.pth", model=encoder).up


def test_a_split_of_unknown_name_is_no_class(encoder, shapes):
    shutil.copytree(shapes, "split/train")
    shutil.copytree(shapes, "split/eval")
    with pytest.raises(InputError, match="eval: looks like a split"):
        fit("split", "m.pth", model=encoder)


def test_odd_inputs_fail_alone_and_sentinels_are_dropped(encoder, shapes):
    Path("empty").mkdir()
    Path("shapes/null.gltf").write_text('{"buffers": [{"uri": null}]}')
    Path("shapes/null.bin").touch()
    model, failures = Inferencer(encoder), []
    assert len(model(["empty", shapes], failures=failures)) == 18
    assert [str(error).split(":")[0] for error in failures] == [
        "empty",
        "shapes/null.bin",
        "shapes/null.gltf",
    ]
    marked = np.r_[chair(), np.full((2, 3), np.finfo(float).max)]
    np.testing.assert_array_equal(model.prepare(marked), model.prepare(chair()))


def test_a_format_1_fitted_model_still_opens():
    results = Inferencer(FITTED_FORMAT_1)(
        [generate_shape(k, 900, 50)[:, [2, 0, 1]] for k in ("table", "chair")]
    )
    assert [result.pred_class for result in results] == ["table", "chair"]


def test_models_by_name(capfd):
    assert [model["name"] for model in printed_json(capfd, "models")] == list_models()
    assert list_models() == ["fast", "accurate", "dinov2-small"]
    assert tiny.MAE in list_models("mv3dmae_vit-base*", configs=True)
    with pytest.raises(InputError, match="Did you mean 'dinov2-small'"):
        get_model("dinov2-smal")
    with pytest.raises(InputError, match="Train that config"):
        get_model(tiny.MAE)


def test_render_draws_every_real_file_quietly(real_data, capfd, caplog):
    shutil.copytree(real_data / "files", "files", ignore=shutil.ignore_patterns("*_mask"))
    command("render", "files", "--out", "views.png")
    assert imread("views.png").shape[0] > 28 * 150
    assert capfd.readouterr().err.count("\n") == 1
    # Only to say which files and points were left out.
    assert {record.module for record in caplog.records} == {"folders", "left_out"}
    with pytest.raises(SystemExit, match="not float32 rows"):
        command("render", real_data / "files/mmdet3d/s3dis/semantic_mask", "--out", "no.png")
