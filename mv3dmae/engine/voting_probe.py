"""Test-time voting for classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mv3dmae.datasets import InputPipeline, ShapeDataset, Voxelize
from mv3dmae.errors import InputError
from mv3dmae.evaluation.metrics import ACCURACY_NAMES, accuracies
from mv3dmae.models import BaseTask, Classifier
from mv3dmae.registry import DATASETS, Count, builds

from .batches import eval_batches
from .data import build_loader
from .features import extract_features


class VotingProbe:
    """Average the logits of several passes, each sampled and augmented with its own fixed seed.

    Args:
        model, dataloader: Filled in by the loop.
        votes: Number of passes.
        augment: Transforms to run after the data set's own pipeline.
    """

    def __init__(
        self,
        model: BaseTask,
        dataloader: dict[str, Any],
        *,
        votes: Count = 10,
        augment: Sequence[dict[str, Any]] = ({"type": "RandomStretch", "low": 0.8, "high": 1.25},),
    ) -> None:
        if not isinstance(model, Classifier):
            raise InputError("Voting needs a Classifier.")
        dataset = dict(dataloader["dataset"])
        if not builds(dataset, ShapeDataset, DATASETS):
            raise InputError(
                "Voting adds to the pipeline of a data set of shapes, with no wrapper."
            )
        steps = list(dataset.get("pipeline", ()))
        # Points are augmented before they become voxels.
        built = InputPipeline(steps).transforms
        at = next((i for i, step in enumerate(built) if isinstance(step, Voxelize)), len(steps))
        dataset["pipeline"] = [*steps[:at], *augment, *steps[at:]]
        self.loader = build_loader({**dataloader, "dataset": dataset})
        self.votes, self.batch_size = votes, dataloader.get("batch_size", 1)

    def metric_names(self) -> list[str]:
        return [f"voted/{name}" for name in ACCURACY_NAMES]

    def run(self, model: BaseTask) -> dict[str, float]:
        """Return `voted/accuracy` and `voted/mean_class_accuracy`."""
        batches: Any = self.loader.batch_sampler
        passes = []
        for vote in range(1, self.votes + 1):
            batches[:] = eval_batches(len(self.loader.dataset), self.batch_size, repeat=vote)
            title = f"Vote {vote}/{self.votes}"
            passes.append(extract_features(model, self.loader, title, model.tensor))
        predicted = np.sum([logits for logits, _ in passes], axis=0).argmax(1)
        return {f"voted/{k}": v for k, v in accuracies(predicted, passes[0].labels).items()}
