"""Predicting from one checkpoint file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import pseudo_collate

from mv3dmae.datasets import Voxelize
from mv3dmae.datasets.transforms.packing import Results, pack_inputs, run_pipeline, to_model_frame
from mv3dmae.engine.checkpoint import Checkpoint, find_checkpoint, read_checkpoint
from mv3dmae.engine.data import mix_seed, seeded
from mv3dmae.engine.environment import current_device
from mv3dmae.engine.hand_over import load_whole
from mv3dmae.engine.validation import validate_foreign
from mv3dmae.errors import InputError, check_choice, first_line
from mv3dmae.fileio import read_points
from mv3dmae.fileio.tables import read_oriented_points
from mv3dmae.fileio.voxels import VOXEL_SUFFIX, read_voxels
from mv3dmae.models import BaseTask, VoxelTokenizer
from mv3dmae.models.precision import Precision
from mv3dmae.ops import knn
from mv3dmae.registry import MODELS, TRANSFORMS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis

Shape = str | Path | np.ndarray | torch.Tensor


class Inferencer:
    """A trained model with its class names and preprocessing. Runs no code from the file.

    Args:
        model: A checkpoint or a work directory.
        device: By default a GPU if there is one.
        precision: `auto`, `bf16` or `fp32`.

    Attributes:
        model: The task, in evaluation mode.
        classes: Names by class index.
        up_axis: The axis that pointed up in the training files.
    """

    def __init__(
        self, model: str | Path, *, device: str | None = None, precision: Precision = "auto"
    ) -> None:
        path = find_checkpoint(model)
        checkpoint = read_checkpoint(path)
        self.classes, self.up_axis = checkpoint["classes"], checkpoint["up_axis"]
        try:
            self.model, self.transforms = _build(checkpoint)
        except (TypeError, ValueError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: its model cannot be built. {first_line(error)}") from error
        load_whole(self.model, checkpoint, path)
        self.takes_grids = isinstance(
            getattr(self.model, "tokenizer", None), VoxelTokenizer
        ) and not any(isinstance(step, Voxelize) for step in self.transforms)
        self.model.precision = precision
        self.model.to(device or current_device()).eval()

    @torch.no_grad()
    def __call__(
        self,
        inputs: Shape | Sequence[Shape],
        *,
        up: UpAxis | None = None,
        category: str | None = None,
        batch_size: int = 16,
    ) -> list[ShapeSample]:
        """Predict for files or (N, 3) clouds in any units, whose `up` is by default `up_axis`.

        For part segmentation, `category` names the shapes' class, which limits their parts.

        Returns:
            One sample for each input, with the task's `pred_` fields; `pred_class` is a name.
            A segmentation also has the `points` that it labels, in the input's frame. If the
            model's pipeline samples points, the others take the nearest one's label.
        """
        up = up or self.up_axis
        check_choice("up axis", up, TO_Y_UP)
        known = {}
        if category is not None:
            check_choice("category", category, self.classes)
            known["gt_label"] = self.classes.index(category)
        shapes = [inputs] if isinstance(inputs, Shape) else list(inputs)
        samples = []
        for start in range(0, len(shapes), batch_size):
            originals = [self._read(shape) for shape in shapes[start : start + batch_size]]
            framed = [to_model_frame(results, up) for results in originals]
            seen = [self._transform(results) for results in framed]
            packed = [pack_inputs(results) for results in seen]
            blanks = [ShapeSample(metainfo={"seed": 0}, **known) for _ in framed]
            batch = {"inputs": pseudo_collate(packed), "data_samples": blanks}
            for i, sample in enumerate(self.model.val_step(batch)):
                if "pred_pts_seg" in sample:
                    _label_every_point(sample, framed[i]["points"], seen[i]["point_labels"])
                    sample.points = torch.from_numpy(originals[i]["points"])
                samples.append(sample)
        for sample in samples:
            if isinstance(sample.get("pred_label"), int):
                sample.pred_class = self.classes[sample.pred_label]
        return samples

    def _read(self, shape: Shape) -> Results:
        channels = getattr(getattr(self.model, "tokenizer", None), "in_channels", 3)
        if not isinstance(shape, str | Path):
            array = torch.as_tensor(shape).detach().cpu().double().numpy()
        elif Path(shape).suffix.lower() == VOXEL_SUFFIX:
            array = read_voxels(Path(shape))
        elif channels == 6:
            array = read_oriented_points(Path(shape))
        else:
            array = read_points(Path(shape))
        # Grids from other converters are placed and filled differently, so none is made here.
        if self.takes_grids and array.ndim != 3:
            raise InputError("This model was trained on binvox grids, and takes only grids.")
        if self.takes_grids:
            return {"voxels": array > 0}
        if array.ndim != 2 or array.shape[1] != channels or not array.size:
            what = "points" if channels == 3 else "an array of points and normals,"
            raise InputError(f"Expected {what} of shape (N, {channels}), got {array.shape}.")
        if not np.isfinite(array).all():
            raise InputError("The points are not all finite.")
        return {"points": array[:, :3]} | ({"normals": array[:, 3:]} if channels > 3 else {})

    def _transform(self, results: Results) -> Results:
        if "points" in results:  # As labels, the indices tell which points the pipeline kept.
            results = {**results, "point_labels": np.arange(len(results["points"]))}
        with seeded(mix_seed(0)):
            return run_pipeline(results, self.transforms)


def _label_every_point(sample: ShapeSample, points: np.ndarray, kept: np.ndarray) -> None:
    """Give each of `points` (N, 3) the label of the nearest one at `kept`, which the model saw."""
    cloud = torch.from_numpy(points)[None]
    nearest = knn(cloud, cloud[:, kept], 1)[1].flatten()
    sample.pred_pts_seg.pts_semantic_mask = sample.pred_pts_seg.pts_semantic_mask[nearest]


def _build(checkpoint: Checkpoint) -> tuple[BaseTask, list[Any]]:
    config = checkpoint["config"]
    loader = config.get("test_dataloader") or config.get("val_dataloader") or {}
    pipeline = loader.get("dataset", {}).get("pipeline", [])
    validate_foreign(config["model"], MODELS, "model")
    for step in pipeline:
        validate_foreign(step, TRANSFORMS, "pipeline")
    model = MODELS.build(config["model"])
    if not isinstance(model, BaseTask):
        raise TypeError(f"{type(model).__name__} is a part, not a task")
    return model, [TRANSFORMS.build(step) for step in pipeline]
