"""One way to predict, for every task."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from tqdm import tqdm

from mv3dmae.catalogue import DEFAULT_MODEL, named_models, shipped_configs
from mv3dmae.datasets.reading import ReadOptions, check_reading
from mv3dmae.datasets.transforms.loading import Source, Sources, each_source, name_of, path_of
from mv3dmae.engine import ModelBundle
from mv3dmae.engine.environment import current_device
from mv3dmae.errors import InputError, OutOfMemoryError, check_choice, refusing_too_large
from mv3dmae.fileio.annotated import write_annotated
from mv3dmae.fileio.columns import column_names
from mv3dmae.fileio.folders import find_shapes
from mv3dmae.fileio.outputs import check_replaceable
from mv3dmae.models import BaseTask, PointLabeller
from mv3dmae.models.precision import Precision
from mv3dmae.models.tasks.base import Record
from mv3dmae.structures import Prepared, ShapeSample
from mv3dmae.structures.geometry import UpAxis
from mv3dmae.structures.left_out import LeftOut, log_left_out
from mv3dmae.structures.picture import SCORE_THRESHOLD
from mv3dmae.visualization import draw_rows, save_picture
from mv3dmae.visualization.scenes import PALETTE, write_layer

from .failures import collecting

# A named model, a frozen config, a checkpoint, a work directory, or one that is open already.
Model = str | Path | ModelBundle
# Each input's name, what the model takes of it, and the sample that its result goes in.
Batch = list[tuple[str, Prepared, ShapeSample]]
# A larger mesh is not kept waiting for others.
MAX_BATCHED_VERTICES = 200_000


def list_models(pattern: str = "*", *, configs: bool = False) -> list[str]:
    """Name the models that need no checkpoint or, with `configs`, every shipped config."""
    return [n for n in (shipped_configs() if configs else named_models()) if fnmatch(n, pattern)]


def get_model(model: Model) -> BaseTask:
    """Return a named model or a checkpoint's, with its weights, in evaluation mode."""
    return ModelBundle.open(model).task


def list_inputs(inputs: Sources) -> list[Source]:
    """Make a list of one input or several, with each folder replaced by the shapes below it."""
    sources: list[Source] = []
    for source in each_source(inputs):
        sources += find_shapes([path]) if (path := path_of(source)) else [source]
    return sources


class Inferencer:
    """Runs a model on files, folders, arrays, tensors and trimesh objects.

    Args:
        model: A named model, a checkpoint, a work directory, a `ModelBundle`, or a frozen model's
            config, which is Python and is run.
        device: By default a GPU if there is one.
        precision: `auto`, `bf16`, `fp32` or `int8`.

    Attributes:
        bundle: The model with its pipeline and names.
        model: Its task, in evaluation mode.
        classes: Names by class index.
        point_classes: Names by point label, where the model has them.
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        *,
        device: str | None = None,
        precision: Precision = "auto",
    ) -> None:
        self.bundle = (
            model.detached() if isinstance(model, ModelBundle) else ModelBundle.open(model)
        )
        self.model = self.bundle.task.to(device or current_device())
        self.model.precision = precision
        self.classes = self.bundle.classes
        self.point_classes = self.bundle.label_names if self.model.labels_points else []

    def __call__(
        self,
        inputs: Sources,
        *,
        up: UpAxis | None = None,
        category: str | None = None,
        batch_size: int = 8,
        failures: list[InputError] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> list[ShapeSample]:
        """Predict for one input or several.

        Args:
            inputs: A shape is in any units, and a scene in `units`, or its file's, or metres.
            up: The axis that points up in them; by default as in the model's own data.
            category: For part segmentation, the shapes' class, which limits their parts.
            batch_size: Shapes predicted at once.
            failures: If given, collects the errors of unusable inputs, which are passed over.
            **reading: `units`, `columns` and `clean`, as in `ReadOptions`.

        Returns:
            One sample for each input, with its `path` (None for an array), its place `sample_idx`,
            the `up` that was used, the counts of points `left_out`, and the task's fields.
            `pred_class` is a name. A segmentation has the input's `points` and a label for each,
            -1 for a missing return, a stray or the ground. A scene's `points` and boxes are z up,
            in the input's own unit.
        """
        samples = self.stream(
            inputs, up=up, category=category, batch_size=batch_size, failures=failures, **reading
        )
        return list(samples)

    def stream(
        self,
        inputs: Sources,
        *,
        up: UpAxis | None = None,
        category: str | None = None,
        batch_size: int = 8,
        failures: list[InputError] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Iterator[ShapeSample]:
        """Yield what a call returns, holding only one batch in memory."""
        pipeline, known = self.bundle.pipeline, {}
        if category is not None:
            check_choice("category", category, self.classes)
            known["gt_label"] = self.classes.index(category)
        pipeline.axes.of(None, up)  # A mistyped option is no fault of any one file.
        check_reading(reading)
        is_scene = pipeline.spec.kind == "scene"
        batch: Batch = []
        left_out: list[tuple[str, LeftOut]] = []
        sources = tqdm(list_inputs(inputs), unit=" files", delay=2, mininterval=1, leave=False)
        for index, source in enumerate(sources):
            prepared = None
            with collecting(failures):
                prepared = pipeline.prepare(source, up, trace=self.model.labels_points, **reading)
            if prepared is None:
                continue
            # Padding would change a cloud's neighbours.
            if batch and len(_values(prepared)) != len(_values(batch[0][1])):
                yield from self._predict_or_split(batch, failures)
                batch = []
            path = path_of(source)
            about: Record = {"path": path, "name": path.name if path else "", "sample_idx": index}
            about |= {"up": prepared.up, "left_out": prepared.left_out}
            about |= {"seed": 0, "is_scene": is_scene}
            batch.append((name_of(source), prepared, ShapeSample(metainfo=about, **known)))
            left_out.append((name_of(source), prepared.left_out))
            if len(batch) >= batch_size or is_scene or _is_large(prepared):
                del prepared
                samples, batch = self._predict_or_split(batch, failures), []
                while samples:  # A large scan's result is not held while the next is read.
                    yield samples.pop(0)
        if batch:
            yield from self._predict_or_split(batch, failures)
        log_left_out(left_out)

    def prepare(
        self, shape: Source, *, up: UpAxis | None = None, **reading: Unpack[ReadOptions]
    ) -> np.ndarray:
        """Return the points (N, C) or the grid that the model, or its ONNX graph, takes."""
        return _values(self.bundle.pipeline.prepare(shape, up, **reading)).float().numpy()

    def report(self, sample: ShapeSample, score_threshold: float = SCORE_THRESHOLD) -> Record:
        """Return a result as plain data, as `predict --json` prints it after the input's own."""
        record = self.model.record(sample)
        return self.model.report(record, self.bundle.label_names, score_threshold)

    def write(
        self,
        sample: ShapeSample,
        stem: Path,
        score_threshold: float = SCORE_THRESHOLD,
        *,
        columns: Sequence[str] | None = None,
    ) -> None:
        """Write a result as `STEM.png` and `STEM.ply`, and for boxes `STEM_boxes.ply`.

        A fitted segmenter's is a copy of the input file, whose `columns` may be named.

        Raises:
            InputError: One of them exists and is no earlier result; then none is written.
        """
        check_replaceable(picture_file := Path(f"{stem}.png"))
        with refusing_too_large(stem):
            if isinstance(self.model, PointLabeller) and sample.path:
                result = sample.pred_pts_seg
                added = result.pts_semantic_mask.numpy(), result.confidence.numpy()
                key = PALETTE, self.point_classes
                write_annotated(sample.path, stem, *added, *key, column_names(columns))
            else:
                write_layer(self.model.layer(sample, score_threshold), stem)
            picture = self.model.picture(sample, self.classes, score_threshold)
            save_picture(draw_rows([picture], self.classes), picture_file)

    def _predict_or_split(
        self, batch: Batch, failures: list[InputError] | None
    ) -> list[ShapeSample]:
        """Predict a batch. If memory runs out, only an input that is too large alone fails."""
        if len(batch) > 1:
            with suppress(OutOfMemoryError):
                return self._predict(batch)
        samples = []
        for item in batch:
            with collecting(failures):
                samples += self._predict([item])
        return samples

    def _predict(self, batch: Batch) -> list[ShapeSample]:
        names, prepared, blanks = zip(*batch, strict=True)
        with refusing_too_large(names[0]), torch.no_grad():
            inputs = pseudo_collate([one.inputs for one in prepared])
            # Copies, so that an attempt that fails leaves nothing in them.
            data = {"inputs": inputs, "data_samples": [blank.clone() for blank in blanks]}
            samples = [sample.cpu() for sample in self.model.val_step(data)]
            for sample, one in zip(samples, prepared, strict=True):
                self.model.restore(sample, one, self.classes)
        return samples


def _values(prepared: Prepared) -> torch.Tensor:
    """Return an input's points or grid."""
    return next(iter(prepared.inputs.values()))


def _is_large(prepared: Prepared) -> bool:
    surface = prepared.inputs.get("surface")
    return surface is not None and len(surface.vertices) > MAX_BATCHED_VERTICES
