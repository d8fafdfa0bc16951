"""Classifiers and embedders as ONNX graphs."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.errors import InputError, check_suffix
from mv3dmae.fileio.outputs import SIGNATURE, check_replaceable, write_output
from mv3dmae.fileio.voxels import voxelize
from mv3dmae.models import BaseTask, Classifier, Embedder, PointTokenizer
from mv3dmae.structures.input_spec import MESH_POINTS

from .inferencer import Inferencer, Model

# Rounding can move a point across a pixel's edge, so the two runtimes do not agree to the last bit.
TOLERANCE = 0.01


class _Graph(nn.Module):
    def __init__(self, model: BaseTask) -> None:
        super().__init__()
        self.model = model

    def forward(self, shapes: Tensor) -> Tensor:
        return self.model(shapes)


def export_onnx(model: Model, out: str | Path) -> float:
    """Write a graph from `points` or `voxels` to `logits` or `features`, with a free batch size.

    `Inferencer.prepare` gives its input. It is written only if ONNX Runtime agrees with torch.

    Returns:
        The largest difference between the two, as a share of the largest output.
    """
    out = check_suffix(out, ".onnx")
    check_replaceable(out)
    inferencer = Inferencer(model, device="cpu", precision="fp32")
    task = inferencer.model
    if type(task) not in (Classifier, Embedder):
        name, kind = inferencer.bundle.name, type(task).__name__
        raise InputError(f"{name} is a {kind}; only classifiers and embedders can be exported.")
    renderer = task.view_renderer()
    if inferencer.bundle.meta.get("from_names") or (renderer and renderer.input_spec.surface):
        raise InputError(
            f"{inferencer.bundle.name} judges by pictures of the surface, which a graph cannot "
            "draw. It needs this package: use `mv3dmae predict` or `Inferencer`."
        )
    if inferencer.bundle.descriptor_configs:
        message = "The graph sees only points at unit radius, so it answers without: %s."
        logging.getLogger(__name__).warning(
            message, ", ".join(inferencer.bundle.descriptor_configs)
        )
    if not all(find_spec(package) for package in ("onnx", "onnxscript", "onnxruntime")):
        raise InputError('Exporting needs ONNX. In the checkout, run: pip install ".[onnx]"')
    import onnxruntime

    examples = _examples(inferencer)
    name = task.input_spec.kind
    free: dict[int, object] = {0: torch.export.Dim("batch")}
    if renderer is not None:
        free[1] = torch.export.Dim("num_points")
    elif name == "points" and not isinstance(task.tokenizer, PointTokenizer):  # That one unrolls.
        free[1] = torch.export.Dim.AUTO
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Graph(task).eval(),
            (examples[:2],),
            input_names=[name],
            output_names=["logits" if isinstance(task, Classifier) else "features"],
            dynamic_shapes=(free,),
            dynamo=True,
            verbose=False,
        )
        expected = task(examples).numpy()
    assert program is not None
    about: dict[str, object] = {"pipeline": inferencer.bundle.pipeline.steps}
    about |= {"classes": inferencer.classes} if isinstance(task, Classifier) else {}
    program.model.metadata_props.update({key: json.dumps(value) for key, value in about.items()})
    program.model.doc_string = SIGNATURE
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
    content = program.model_proto.SerializeToString()

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    parts = [session.run(None, {name: part.numpy()})[0] for part in examples.tensor_split([1])]
    difference = float(np.abs(np.concatenate(parts) - expected).max() / np.abs(expected).max())
    if not difference <= TOLERANCE:
        raise InputError(
            f"ONNX Runtime differs from torch by {difference:.1%}; nothing is written."
        )
    with write_output(out) as file:
        file.write(content)
    return difference


def _examples(inferencer: Inferencer) -> Tensor:
    """Return four generated shapes as the model takes them."""
    pipeline, shapes = inferencer.bundle.pipeline, []
    for seed, kind in enumerate(list(RECIPES)[:4]):
        shape = generate_shape(kind, 2 * (pipeline.num_points or MESH_POINTS), seed)
        if pipeline.grid_size:
            shape = voxelize(shape, pipeline.grid_size)
        elif pipeline.spec.extra:
            shape = np.c_[shape, shape / np.linalg.norm(shape, axis=1, keepdims=True)]
        shapes.append(inferencer.prepare(shape, up="y"))
    return torch.from_numpy(np.stack(shapes))
