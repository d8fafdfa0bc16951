import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tiny
import torch

from mv3dmae.apis import Inferencer, ModelBundle
from mv3dmae.apis.export import export_onnx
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
