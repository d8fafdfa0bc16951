import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tiny
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from mv3dmae.apis import Inferencer, ModelBundle, fit
from mv3dmae.apis.export import export_onnx
from mv3dmae.apis.raw_points import RawPoints
from mv3dmae.datasets import Canonicalize
from mv3dmae.datasets.generated import generate_shape
from mv3dmae.errors import InputError
from mv3dmae.fileio.outputs import check_replaceable

FEW_POINTS = {
    "model.tokenizer": dict(in_channels=3, neighbours=4),
    "test_dataloader.dataset.pipeline": [dict(type="SamplePoints", num_points=32)],
}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (tiny.CLASSIFIER, {}),
        (tiny.VOXEL_CLASSIFIER, {}),
        (tiny.POINT_CLASSIFIER, FEW_POINTS),
        (None, {}),
    ],
)
def test_onnx_runtime_agrees_with_torch_at_other_sizes(name, options, encoder):
    if name:
        tiny.train(name, options)
        tiny.command("export", "run", "--out", "m.onnx")
    else:
        export_onnx(ModelBundle.open(encoder).as_embedder("upright"), "m.onnx")
    model = Inferencer(
        "run" if name else ModelBundle.open(encoder).as_embedder("upright"), precision="fp32"
    )
    batch = np.stack([model.prepare(cloud) for cloud in tiny.clouds(5, 700)])
    session = onnxruntime.InferenceSession("m.onnx")
    (output,) = session.run(None, {session.get_inputs()[0].name: batch})
    expected = model.model(torch.from_numpy(batch)).detach().numpy()
    assert np.abs(output - expected).max() < 0.02 * expected.std(0).max()
    about = session.get_modelmeta().custom_metadata_map
    assert not name or json.loads(about["classes"]) == model.classes
    assert str(tiny.ROOT).encode() not in Path("m.onnx").read_bytes()
    check_replaceable(Path("m.onnx"))  # Exporting again may replace it.


@pytest.mark.parametrize("pose", ["upright", "any"])
@pytest.mark.parametrize("square_up", [False, True])
@pytest.mark.parametrize(("kind", "count"), [("chair", 5000), ("chair", 600), ("lamp", 1024)])
def test_the_graph_poses_a_cloud_as_the_pipeline_does(pose, square_up, kind, count):
    turn = Rotation.from_rotvec([0, 0.7, 0] if pose == "upright" else [1, 2, 3])
    cloud = turn.apply(generate_shape(kind, count, 3)) * 40 + 900
    step = Canonicalize(pose=pose, square_up=square_up)
    posed = RawPoints("y", 1024, step)(torch.tensor(cloud).float())
    expected = step({"points": cloud})["points"]
    assert KDTree(expected).query(posed)[0].mean() < 0.035 and len(posed.unique(dim=0)) > 950


def test_onnx_runtime_alone_takes_raw_points_to_an_answer(encoder, shapes):
    fit(shapes, "m.pth", model=encoder, up="z")
    tiny.command("export", "m.pth", "--out", "m.onnx", "--preprocess")
    session = onnxruntime.InferenceSession("m.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    for kind, count in zip(classes, (500, 1024, 30_000), strict=True):
        cloud = generate_shape(kind, count, 2)[:, [2, 0, 1]]
        raw = Rotation.from_euler("z", 1.0).apply(cloud) * 25.4 + 300
        raw[0], raw[7, 1], raw[20:30] = np.nan, np.inf, 0
        logits, novelty = session.run(None, {"points": raw.astype(np.float32)})
        (expected,) = Inferencer("m.pth")(raw, up="z")
        assert classes[logits.argmax()] == expected.pred_class == kind
        assert novelty == pytest.approx(expected.novelty, abs=0.3)


def test_a_model_that_cannot_take_raw_points_says_what_it_needs():
    tiny.train(tiny.VOXEL_CLASSIFIER)
    with pytest.raises(InputError, match="needs a voxel grid"):
        export_onnx("run", "m.onnx", preprocess=True)
