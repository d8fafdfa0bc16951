"""Metrics that count every sample once, on any number of ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.dist import all_gather_object
from mmengine.evaluator import BaseMetric

from mv3dmae.registry import METRICS

Record = dict[str, Any]


def gather_in_order(records: list[Record], size: int) -> list[Record]:
    """Join all ranks' records by `sample_idx`, checking that each of `size` samples is there."""
    joined = [record for part in all_gather_object(records) for record in part]
    joined.sort(key=lambda record: record["sample_idx"])
    if [record["sample_idx"] for record in joined] != list(range(size)):
        raise RuntimeError(f"Got {len(joined)} results that are not the {size} samples once each.")
    return joined


def accuracies(predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Return overall accuracy and the mean over the classes present, in percent."""
    correct = predicted == labels
    per_class = [correct[labels == label].mean() for label in np.unique(labels)]
    return {
        "accuracy": 100 * float(correct.mean()),
        "mean_class_accuracy": 100 * float(np.mean(per_class)),
    }


class SampleMetric(BaseMetric):
    """Keeps the named `fields` of each sample for `compute_metrics`."""

    fields: tuple[str, ...] = ()

    def __init__(self, *, prefix: str = "") -> None:
        super().__init__(prefix="unset")  # mmengine warns when there is none.
        self.prefix = prefix

    def process(self, data_batch: Any, data_samples: Sequence[Record]) -> None:
        for sample in data_samples:
            self.results.append({k: sample[k] for k in ("sample_idx", *self.fields) if k in sample})

    def evaluate(self, size: int) -> dict[str, float]:
        metrics = self.compute_metrics(gather_in_order(self.results, size))
        self.results.clear()
        return {f"{self.prefix}/{name}".lstrip("/"): value for name, value in metrics.items()}


@METRICS.register_module()
class Accuracy(SampleMetric):
    """Overall and mean class accuracy, in percent."""

    fields = ("pred_label", "gt_label")

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        return accuracies(*(np.array([r[field] for r in results]) for field in self.fields))


@METRICS.register_module()
class ReconstructionError(SampleMetric):
    """Mean `mse` over hidden patches, if the model has any, and mean `chamfer`; unweighted."""

    fields = ("mse", "chamfer")

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        present = [field for field in self.fields if field in results[0]]
        return {field: float(np.mean([r[field] for r in results])) for field in present}
