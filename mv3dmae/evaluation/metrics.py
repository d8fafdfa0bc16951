"""Metrics that count every sample once, on any number of ranks."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.dist import all_gather_object
from mmengine.evaluator import BaseMetric

from mv3dmae.registry import METRICS

Record = dict[str, Any]
ACCURACY_NAMES = ("accuracy", "mean_class_accuracy")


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
    """Keeps the named `fields` of each sample for `compute_metrics`, which gives `names`."""

    fields: tuple[str, ...] = ()
    names: tuple[str, ...] = ()

    def __init__(self, *, prefix: str = "") -> None:
        super().__init__(prefix="unset")  # mmengine warns when there is none.
        self.prefix = prefix

    def metric_names(self) -> list[str]:
        return [f"{self.prefix}/{name}".lstrip("/") for name in self.names]

    def process(self, data_batch: Any, data_samples: Sequence[Record]) -> None:
        for sample in data_samples:
            kept = {k: sample[k] for k in ("sample_idx", *self.fields) if k in sample}
            # A tensor from a loader's worker holds a file descriptor for as long as it lives.
            self.results.append(copy.deepcopy(kept))

    def evaluate(self, size: int) -> dict[str, float]:
        metrics = self.compute_metrics(gather_in_order(self.results, size))
        self.results.clear()
        return {f"{self.prefix}/{name}".lstrip("/"): value for name, value in metrics.items()}


@METRICS.register_module()
class Accuracy(SampleMetric):
    """Overall and mean class accuracy, in percent."""

    fields = ("pred_label", "gt_label")
    names = ACCURACY_NAMES

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        return accuracies(*(np.array([r[field] for r in results]) for field in self.fields))


@METRICS.register_module()
class ReconstructionError(SampleMetric):
    """Mean `mse` over hidden patches, if the model has any, and mean `chamfer`; unweighted."""

    fields = names = ("chamfer", "mse")

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        present = [field for field in self.fields if field in results[0]]
        return {field: float(np.mean([r[field] for r in results])) for field in present}


@METRICS.register_module()
class PartIoU(SampleMetric):
    """Instance and class mIoU, and each category's IoU, in percent.

    A shape's IoU is the mean over its category's parts; a part that is neither there nor
    predicted counts as 1.
    """

    names = ("instance_miou", "class_miou")

    def process(self, data_batch: Any, data_samples: Sequence[Record]) -> None:
        assert self.dataset_meta is not None
        counts = self.dataset_meta["parts_per_class"]
        for sample in data_samples:
            label = sample["gt_label"]
            parts = sum(counts[:label]) + np.arange(counts[label])[:, None]
            predicted, true = (
                sample[key]["pts_semantic_mask"].numpy() == parts
                for key in ("pred_pts_seg", "gt_pts_seg")
            )
            both, either = (predicted & true).sum(1), (predicted | true).sum(1)
            iou = np.where(either > 0, both / np.maximum(either, 1), 1.0).mean()
            self.results.append({"sample_idx": sample["sample_idx"], "label": label, "iou": iou})

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        assert self.dataset_meta is not None
        labels, ious = (np.array([r[key] for r in results]) for key in ("label", "iou"))
        by_class = {
            f"iou/{self.dataset_meta['classes'][label]}": 100 * float(ious[labels == label].mean())
            for label in np.unique(labels)
        }
        return {
            "instance_miou": 100 * float(ious.mean()),
            "class_miou": float(np.mean(list(by_class.values()))),
            **by_class,
        }
