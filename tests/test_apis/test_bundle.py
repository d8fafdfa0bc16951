"""A model knows what it was trained on, and one pipeline prepares every kind of input."""

from pathlib import Path

import layouts
import numpy as np
import pytest
import tiny
import torch
import trimesh
from scipy.spatial import KDTree
from torch import nn

from mv3dmae.apis import Inferencer, ModelBundle, embed, fit
from mv3dmae.datasets import Canonicalize, InputPipeline, ShapeFolder
from mv3dmae.datasets.generated import generate_shape
from mv3dmae.engine import Runner
from mv3dmae.errors import InputError
from mv3dmae.fileio.axes import Axes
from mv3dmae.models import BaseTask, Embedder, VisionTransformer
from mv3dmae.registry import MODELS
from mv3dmae.structures import InputSpec, Tokens

DENSE = generate_shape("chair", 9000, 0)
SAMPLE = dict(type="SamplePoints", num_points=40)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"train_dataloader.dataset.num_points": 2048}, 2048),  # The pipelines ask for 8,192.
        ({"test_dataloader.dataset.pipeline": []}, 64),
        ({"train_dataloader.dataset.crop": 0.25}, 48),
        (
            {"train_dataloader.dataset.pipeline.0": SAMPLE, "test_dataloader.dataset.pipeline": []},
            40,
        ),
        ({"test_dataloader.dataset.pipeline.0": SAMPLE}, 40),
    ],
)
def test_a_model_is_fed_as_many_points_as_it_was_trained_on(options, count, shapes):
    tiny.train(tiny.CLASSIFIER, options)
    assert torch.load("run/best.pth")["inputs"]["spec"]["num_points"] == count
    fit(shapes, "fitted.pth", model="run")
    for model in ("run", "fitted.pth"):
        assert Inferencer(model).prepare(DENSE).shape == (count, 3)


def test_a_config_that_only_trains_keeps_its_pipeline_less_the_augmentations():
    steps = [dict(type="Canonicalize", num_points=50), dict(type="RandomStretch")]
    unset = ("test_cfg", "test_dataloader", "test_evaluator")
    options = {"train_dataloader.dataset.pipeline": steps, "final_fit": True}
    tiny.train(tiny.CLASSIFIER, options | dict.fromkeys(unset))
    assert ModelBundle.open("run").pipeline.steps == steps[:1]


def test_a_file_an_array_a_tensor_and_a_trimesh_object_give_the_same_input():
    mesh, pipeline = trimesh.creation.annulus(1, 2, 3), InputPipeline([SAMPLE])
    mesh.export("ring.off", digits=15)
    np.save("ring.npy", cloud := mesh.sample(500))
    surfaces = ("ring.off", mesh, trimesh.Scene(mesh))
    clouds = ("ring.npy", cloud, torch.from_numpy(cloud), trimesh.PointCloud(cloud))
    for first, *others in (surfaces, clouds):
        for other in others:
            torch.testing.assert_close(*(pipeline.prepare(s).inputs for s in (first, other)))
    with pytest.raises(InputError, match="a dict is not a path, an array or a trimesh object"):
        pipeline.prepare({})
    with_normals = InputPipeline(spec=InputSpec(channels=6)).prepare(trimesh.creation.icosphere())
    torch.testing.assert_close(*with_normals.inputs["points"].chunk(2, 1), atol=0.02, rtol=0)


def test_inference_gives_a_file_what_its_data_set_gives_it(shapes):
    steps = [dict(type="Canonicalize", num_points=200), dict(type="Voxelize")]
    dataset = ShapeFolder(data_root=shapes, split="trainval", pipeline=steps)
    prepared = dataset.inference_pipeline(InputSpec(), None).prepare(dataset.shapes[3].source)
    assert prepared.inputs["voxels"].equal(dataset[3]["inputs"]["voxels"])


def test_farthest_points_are_chosen_from_the_whole_cloud():
    def least_gap(step):
        points = InputPipeline([step]).prepare(DENSE).inputs["points"]
        return KDTree(points).query(points, 2)[0][:, 1].min()

    assert least_gap(SAMPLE | {"farthest": True}) > 2 * least_gap(SAMPLE)


def test_a_data_set_lists_every_file_that_fit_takes(encoder):
    places = ("chair/train", "chair/train/old", "table/Training", "lamp/train/a/b", "lamp", "table")
    for number, place in enumerate(places * 2):
        kind = place.partition("/")[0]
        np.save(
            layouts.fresh(Path(f"mine/{place}/{number}.npy")), generate_shape(kind, 300, number)
        )
    dataset, report = (
        ShapeFolder(data_root="mine", split="trainval"),
        fit("mine", "m.pth", model=encoder),
    )
    assert (len(dataset), dataset.metainfo["classes"]) == (12, ["chair", "lamp", "table"])
    assert (report.trained_on, report.classes) == (12, dataset.metainfo["classes"])


@pytest.mark.parametrize("pose", ["any", "upright", "fixed"])
@pytest.mark.parametrize("count", [300, 3000])
def test_canonical_points_keep_their_labels_and_normals(pose, count):
    box = trimesh.creation.box((1, 2, 4), trimesh.transformations.rotation_matrix(1, (1, 2, 3)))
    points, faces = trimesh.sample.sample_surface(box, count, seed=0)
    given = {"points": points, "normals": box.face_normals[faces], "point_labels": np.arange(count)}
    out = Canonicalize(pose=pose, square_up=True)(given)
    index, real = out["point_labels"], slice(min(count, 1024) - 5)
    turn = np.linalg.lstsq(given["normals"][index], out["normals"], rcond=None)[0]
    np.testing.assert_allclose(turn @ turn.T, np.eye(3), atol=1e-5)
    centred = points - points.mean(0)
    expected = centred[index] @ turn / np.linalg.norm(centred, axis=1).max()
    np.testing.assert_allclose(out["points"][real], expected[real], atol=2e-3)
    assert np.abs(out["points"] - expected).max() < 0.15


def test_a_part_model_with_a_canonical_pose_trains_and_labels_every_point():
    cfg = tiny.shrink(tiny.SEGMENTOR, generated=False)
    for stage in ("train", "val", "test"):
        cfg[f"{stage}_dataloader"].dataset.pipeline = [dict(type="Canonicalize", num_points=64)]
    layouts.shapenetpart(Path(cfg.train_dataloader.dataset.data_root))
    Runner.from_cfg(cfg).train()
    for cloud in (DENSE, DENSE[:20]):
        (result,) = Inferencer("run")(cloud)
        assert result.pred_pts_seg.pts_semantic_mask.shape == (len(cloud),)


def test_a_bundle_saves_and_opens_itself_and_fit_builds_its_trunk_once(
    encoder, shapes, monkeypatch
):
    built, build = [], VisionTransformer.__init__
    monkeypatch.setattr(
        VisionTransformer, "__init__", lambda self, **kw: built.append(1) or build(self, **kw)
    )
    fit(shapes, "m.pth", model=encoder, up="x")
    assert len(built) == 1
    fitted = ModelBundle.open("m.pth")
    fitted.save("copy.pth")
    copy = ModelBundle.open("copy.pth")
    assert (copy.pipeline, copy.classes, copy.axes) == (fitted.pipeline, fitted.classes, Axes("x"))
    a, b = (embed(DENSE, "f.npz", model=model)[0].feature for model in (fitted, "copy.pth"))
    assert a.equal(b)


def test_axes_follow_a_users_word_and_the_majority():
    assert Axes().told("x", ["a.ply"]) == Axes("x", "y")
    assert Axes().told("x", ["a.ply", Path("b.GLB")]) == Axes("x", "x")
    files = [("a.ply", "x"), ("b.ply", "y"), ("c.ply", "y"), ("d.gltf", "z")]
    assert (Axes().most_common(files), Axes().most_common([])) == (Axes("y", "z"), Axes())


class PlainTokenizer(nn.Module):
    def __init__(self, *, embed_dims):
        super().__init__()
        self.embed = nn.Linear(3, embed_dims)

    def forward(self, inputs):
        return Tokens.single(self.embed(inputs["points"]))


def test_a_plain_module_gets_its_contracts_defaults_or_is_told_what_it_lacks():
    parts = dict(tokenizer=dict(type=PlainTokenizer), backbone=dict(type="VisionTransformer"))
    parts["backbone"] |= dict(embed_dims=8, depth=1)
    model = Embedder(**parts, neck=dict(type="ViewReadout"))
    assert model.tokenizer.new_layers == ("embed",) and model(tiny.clouds(2)).shape == (2, 8)
    with pytest.raises(InputError, match="As a Neck, Identity needs out_dims"):
        Embedder(**parts, neck=nn.Identity())


@MODELS.register_module(force=True)
class Height(BaseTask):
    """A task that no other file knows."""

    result_fields = ("height",)

    def predict(self, inputs, samples):
        for sample, points in zip(samples, inputs["points"], strict=True):
            sample.height = points[:, 1].max() - points[:, 1].min()
        return samples


def test_a_new_task_needs_no_other_file(capfd):
    ModelBundle(Height(), {"model": {"type": "Height"}}, InputPipeline()).save("height.pth")
    np.save("post.npy", [[0, 0, 0], [0, 0, 5], [1, 0, 2.5], [-1, 0, 2.5]])
    tiny.command("predict", "height.pth", "post.npy", "--out-dir", "out")
    assert capfd.readouterr().out == "post.npy: height 2.0\n"
    assert len(list(Path("out").iterdir())) == 2


def test_users_of_one_bundle_keep_their_own_precision(encoder):
    bundle = ModelBundle.open(encoder)
    exact = Inferencer(bundle, precision="fp32")
    before = exact(DENSE)[0].pred_score
    assert not Inferencer(bundle, precision="bf16")(DENSE)[0].pred_score.equal(before)
    assert exact(DENSE)[0].pred_score.equal(before)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine/parts", "nor a folder with __init__"),
        ("mine/json.py", "rename"),
        ("absent", "PYTHONPATH"),
    ],
)
def test_an_import_that_would_register_nothing_is_refused(name, message, monkeypatch):
    monkeypatch.syspath_prepend(".")  # So that the path is put back afterwards.
    Path("mine/parts").mkdir(parents=True)
    Path("mine/json.py").touch()
    with pytest.raises(SystemExit, match=message):
        tiny.command("models", "--import", name)
