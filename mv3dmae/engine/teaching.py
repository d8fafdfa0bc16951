"""Training with the 2D teacher, and measuring how well a trunk still agrees with it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from mmengine.dist import get_dist_info
from mmengine.hooks import Hook
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.evaluation.metrics import gather_in_order
from mv3dmae.models import BaseTask
from mv3dmae.models.data_preprocessor import to_device
from mv3dmae.models.tasks.encoder_task import EncoderTask
from mv3dmae.models.teacher import Teacher, divergences

from .data import Draw, build_loader


def build_teacher(model: BaseTask, weights: str | None) -> Teacher:
    """Load `weights`, by default the model's own 2D weights, onto the model's device."""
    source = weights or model.pretrained
    if not isinstance(model, EncoderTask) or not source:
        raise InputError("The teacher needs a task with a ViT trunk, and 2D `weights`.")
    return Teacher(source, model.backbone.embed_dims).to(model.data_preprocessor.device)


def _photos(model: BaseTask, batch: dict[str, Any]) -> Tensor:
    images = batch["inputs"]["images"]  # A list, or stacked already by a loader's worker.
    images = images if isinstance(images, Tensor) else torch.stack(images)
    return to_device(images, model.data_preprocessor.device)


class TeacherHook(Hook):
    """Adds the teacher's term to every training step. The runner builds it from `teacher`.

    The teacher belongs to this hook, not to the model, so no checkpoint holds it.

    Args:
        dataset: Config of the photos.
        batch_size: Photos for each batch of shapes, on each rank.
        weights: Hub name or path; by default the model's `pretrained`.
        loss_weight: Weight of the mean divergence.
        hard_labels: Use cross-entropy with the teacher's top class, as the authors' code does.
        num_workers: For loading the photos.
    """

    def __init__(
        self,
        *,
        dataset: dict[str, Any],
        batch_size: int,
        weights: str | None = None,
        loss_weight: float = 0.1,
        hard_labels: bool = False,
        num_workers: int = 0,
    ) -> None:
        self.loader = {"dataset": dataset, "num_workers": num_workers}
        self.batch_size, self.weights = batch_size, weights
        self.loss_weight, self.hard_labels = loss_weight, hard_labels

    def before_train(self, runner: Any) -> None:
        self.model, self.teacher = runner.task, build_teacher(runner.task, self.weights)
        steps = range(runner.iter, runner.max_iters)
        loader = build_loader(self.loader, draw=lambda size: self._draw(size, runner.seed, steps))
        self.batches = iter(loader)
        self.model.extra_losses = self._losses

    def _draw(self, size: int, seed: int, steps: range) -> Iterator[list[Draw]]:
        """A step's photos depend on its number alone, so that a resume draws the same ones."""
        rank, world_size = get_dist_info()
        count = world_size * self.batch_size
        for step in steps:
            rng = np.random.default_rng((seed, step, 1))
            draws = np.c_[rng.choice(size, count, count > size), rng.integers(2**32, size=count)]
            yield [(index, seed) for index, seed in draws.reshape(world_size, -1, 2)[rank].tolist()]

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        self.photos = _photos(self.model, next(self.batches))

    def _losses(self) -> dict[str, Tensor]:
        with self.model.autocast():
            teacher, student = self.teacher(self.photos, self.model.backbone)
        errors = divergences(teacher, student, hard_labels=self.hard_labels)
        return {"loss_teacher": self.loss_weight * errors.mean()}

    def after_train(self, runner: Any) -> None:
        self.model.extra_losses = dict
        del self.batches, self.teacher


class AgreementProbe:
    """Compares the trunk with the 2D teacher on held-out photos.

    Args:
        model: Filled in by the loop.
        dataset: Config of the photos, whose `val` split is used.
        weights: As for `TeacherHook`.
    """

    def __init__(
        self, model: BaseTask, *, dataset: dict[str, Any], weights: str | None = None
    ) -> None:
        self.teacher = build_teacher(model, weights)
        self.loader = build_loader({"dataset": {**dataset, "split": "val"}, "batch_size": 16})

    def metric_names(self) -> list[str]:
        return ["teacher/agreement", "teacher/kl"]

    def run(self, model: BaseTask) -> dict[str, float]:
        """Return the percentage of photos with the teacher's top class, and the mean divergence."""
        records = []
        for batch in self.loader:
            with model.autocast():
                teacher, student = self.teacher(_photos(model, batch), model.backbone)
            agrees = 100.0 * (teacher.argmax(1) == student.argmax(1))
            rows = torch.stack([agrees, divergences(teacher, student)], dim=1).tolist()
            for sample, row in zip(batch["data_samples"], rows, strict=True):
                records.append({"sample_idx": sample.sample_idx, "row": row})
        rows = [record["row"] for record in gather_in_order(records, len(self.loader.dataset))]
        return dict(zip(self.metric_names(), np.mean(rows, axis=0).tolist(), strict=True))
