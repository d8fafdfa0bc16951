"""Predicting from one checkpoint file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mv3dmae.engine.checkpoint import Checkpoint, find_checkpoint, read_checkpoint
from mv3dmae.engine.data import mix_seed, seeded
from mv3dmae.engine.environment import current_device
from mv3dmae.engine.hand_over import load_whole
from mv3dmae.engine.validation import validate_foreign
from mv3dmae.errors import InputError, check_choice, first_line
from mv3dmae.fileio import read_points
from mv3dmae.models import BaseTask, Segmentor
from mv3dmae.models.precision import Precision
from mv3dmae.registry import MODELS, TRANSFORMS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis, to_model_frame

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
            A segmentation also has the `points` that it labels, in the input's frame.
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
            originals = [_read(shape) for shape in shapes[start : start + batch_size]]
            batch = {
                "inputs": {"points": [self._prepare(points, up) for points in originals]},
                "data_samples": [ShapeSample(metainfo={"seed": 0}, **known) for _ in originals],
            }
            for points, sample in zip(originals, self.model.val_step(batch), strict=True):
                if "pred_pts_seg" in sample:
                    sample.points = torch.from_numpy(points)
                samples.append(sample)
        for sample in samples:
            if isinstance(sample.get("pred_label"), int):
                sample.pred_class = self.classes[sample.pred_label]
        return samples

    def _prepare(self, points: np.ndarray, up: UpAxis) -> torch.Tensor:
        results = {"points": to_model_frame(points, up)}
        with seeded(mix_seed(0)):
            for transform in self.transforms:
                results = transform(results)
        return torch.as_tensor(results["points"], dtype=torch.float32)


def _read(shape: Shape) -> np.ndarray:
    if isinstance(shape, str | Path):
        points = read_points(Path(shape))
    else:
        points = torch.as_tensor(shape).detach().cpu().double().numpy()
    if points.ndim != 2 or points.shape[1] != 3 or not points.size:
        raise InputError(f"Expected points of shape (N, 3), got {points.shape}.")
    if not np.isfinite(points).all():
        raise InputError("The points are not all finite.")
    return points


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
    if isinstance(model, Segmentor):
        return model, []  # Sampling would leave some points without a label.
    return model, [TRANSFORMS.build(step) for step in pipeline]
