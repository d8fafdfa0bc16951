"""One way to predict, for every task."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from tqdm import tqdm

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.engine.environment import current_device
from mv3dmae.errors import InputError, check_choice
from mv3dmae.fileio.folders import find_shapes
from mv3dmae.fileio.labels import UNLABELLED
from mv3dmae.models.precision import Precision
from mv3dmae.ops import knn
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import UpAxis, normalize, visible_points

from .reading import Prepared, Shape, ShapeReader
from .zoo import Source, get_model, open_checkpoint

Inputs = Shape | Iterable[Shape]


def list_inputs(inputs: Inputs) -> list[Shape]:
    """Make a list of one input or several, with each folder replaced by the shapes below it."""
    shapes: list[Shape] = []
    for shape in [inputs] if isinstance(inputs, Shape) else inputs:
        shapes += find_shapes([shape]) if isinstance(shape, str | Path) else [shape]
    return shapes


class Inferencer:
    """A model with its class names and preprocessing. Runs no code from a checkpoint.

    Args:
        model: A named model, a checkpoint, a work directory, or a frozen model's config, which is
            Python and is run.
        device: By default a GPU if there is one.
        precision: `auto`, `bf16`, `fp32` or `int8`.

    Attributes:
        model: The task, in evaluation mode.
        classes: Names by class index.
        point_classes: Names by point label, where the model has them.
    """

    def __init__(
        self,
        model: Source = DEFAULT_MODEL,
        *,
        device: str | None = None,
        precision: Precision = "auto",
    ) -> None:
        checkpoint = open_checkpoint(model)
        self.model = get_model(checkpoint).to(device or current_device())
        self.model.precision = precision
        self.reader = ShapeReader(self.model, checkpoint)
        self.classes = checkpoint["classes"]
        parts = checkpoint["meta"].get("part_names") or []
        self.point_classes = self.classes if self.model.takes_scenes else parts

    def __call__(
        self,
        inputs: Inputs,
        *,
        up: UpAxis | None = None,
        category: str | None = None,
        batch_size: int = 8,
        failures: list[InputError] | None = None,
    ) -> list[ShapeSample]:
        """Predict for files, folders, arrays or tensors.

        Args:
            inputs: One or several. A shape is in any units, and a scene in metres.
            up: The axis that points up in them; by default as in the model's own data.
            category: For part segmentation, the shapes' class, which limits their parts.
            batch_size: Shapes predicted at once.
            failures: If given, collects the errors of unusable inputs, which are passed over.

        Returns:
            One sample for each input, with its `path` (None for an array), its place `sample_idx`,
            the `up` that was used, and the task's fields. `pred_class` is a name. A segmentation
            has the input's `points` and a label for each, -1 for one that is not finite. A
            scene's `points` and boxes are z up.
        """
        return list(
            self.stream(inputs, up=up, category=category, batch_size=batch_size, failures=failures)
        )

    def stream(
        self,
        inputs: Inputs,
        *,
        up: UpAxis | None = None,
        category: str | None = None,
        batch_size: int = 8,
        failures: list[InputError] | None = None,
    ) -> Iterator[ShapeSample]:
        """Yield what a call returns, holding only one batch in memory."""
        known = {}
        if category is not None:
            check_choice("category", category, self.classes)
            known["gt_label"] = self.classes.index(category)
        self.reader.up_of("", up)
        batch: list[tuple[Prepared, ShapeSample]] = []
        shapes = tqdm(list_inputs(inputs), unit=" files", delay=2, mininterval=1, leave=False)
        for index, shape in enumerate(shapes):
            try:
                prepared = self.reader.prepare(shape, up)
            except InputError as error:
                if failures is None:
                    raise
                failures.append(error)
                continue
            if batch and _size(prepared) != _size(batch[0][0]):  # Padding would change neighbours.
                yield from self._predict(batch)
                batch = []
            path = Path(shape) if isinstance(shape, str | Path) else None
            about: dict[str, object] = {
                "path": path,
                "sample_idx": index,
                "up": prepared.up,
                "seed": 0,
            }
            about |= {"is_scene": self.model.takes_scenes, "name": path.name if path else ""}
            batch.append((prepared, ShapeSample(metainfo=about, **known)))
            if len(batch) >= batch_size or self.model.takes_scenes:
                yield from self._predict(batch)
                batch = []
        if batch:
            yield from self._predict(batch)

    def prepare(self, shape: Shape, *, up: UpAxis | None = None) -> np.ndarray:
        """Return the points (N, C) or the grid that the model, or its ONNX graph, takes."""
        (values,) = self.reader.prepare(shape, up).inputs.values()
        return values.float().numpy()

    def _predict(self, batch: list[tuple[Prepared, ShapeSample]]) -> list[ShapeSample]:
        inputs = pseudo_collate([prepared.inputs for prepared, _ in batch])
        with torch.no_grad():
            samples = self.model.val_step({"inputs": inputs, "data_samples": [s for _, s in batch]})
        samples = [sample.cpu() for sample in samples]
        for (prepared, _), sample in zip(batch, samples, strict=True):
            shown = prepared.rows is None
            sample.points = (
                visible_points(prepared.inputs) if shown else torch.from_numpy(prepared.rows)
            )
            if "pred_label" in sample:
                sample.pred_class = self.classes[sample.pred_label]
            if "pred_pts_seg" in sample:
                labels = sample.pred_pts_seg.pts_semantic_mask
                sample.pred_pts_seg.pts_semantic_mask = _label_every_point(labels, prepared)
            if (found := sample.get("pred_instances_3d")) is not None:
                found.bboxes_3d = found.bboxes_3d + torch.from_numpy(
                    np.pad(prepared.origin, (0, 4))
                )
        return samples


def _size(prepared: Prepared) -> list[int]:
    return [len(values) for values in prepared.inputs.values()]


def _label_every_point(labels: torch.Tensor, prepared: Prepared) -> torch.Tensor:
    """Give each point that the model did not see the label of the nearest one that it saw."""
    if prepared.seen is not None:
        both = torch.from_numpy(normalize(np.r_[prepared.seen, prepared.rows[prepared.finite]]))
        seen, cloud = both[None].tensor_split([len(prepared.seen)], dim=1)
        labels = labels[knn(cloud, seen, 1)[1].flatten()]
    complete = torch.full((len(prepared.rows),), UNLABELLED)
    complete[torch.from_numpy(prepared.finite)] = labels
    return complete
