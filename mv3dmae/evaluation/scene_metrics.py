"""mmdet3d's indoor metrics, in percent and with every scene counted once on any number of ranks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.registry import METRICS
from mv3dmae.scene_support import import_mmdet3d

from .metrics import Record, SampleMetric


@METRICS.register_module()
class SceneIoU(SampleMetric):
    """`SegMetric`'s mIoU, mean class accuracy and overall accuracy, and each class's IoU.

    A class that is neither there nor predicted is left out of the mean.
    """

    names = ("miou", "mean_class_accuracy", "accuracy")

    def process(self, data_batch: Any, data_samples: Sequence[Record]) -> None:
        for sample in data_samples:
            masks = (sample[key]["pts_semantic_mask"] for key in ("eval_ann_info", "pred_pts_seg"))
            # Narrow, because an area's 80 million labels travel between the ranks.
            pair = [{"pts_semantic_mask": np.asarray(mask).astype(np.int16)} for mask in masks]
            self.results.append({"sample_idx": sample["sample_idx"], "pair": pair})

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        assert self.dataset_meta is not None
        # Numbered, so that a user's class called "acc" cannot replace a score.
        classes = self.dataset_meta["classes"]
        keys = {label: f"{label} {name}" for label, name in enumerate(classes)}
        metric = import_mmdet3d("evaluation").SegMetric(prefix="scenes")
        metric.dataset_meta = {"label2cat": keys, "ignore_index": len(classes)}
        with np.errstate(invalid="ignore"):
            scores = metric.compute_metrics([record["pair"] for record in results])
        theirs = dict(zip(self.names, ("miou", "acc_cls", "acc"), strict=True))
        theirs |= {f"iou/{classes[label]}": key for label, key in keys.items()}
        return {n: 100 * scores[key] for n, key in theirs.items() if not math.isnan(scores[key])}


@METRICS.register_module()
class SceneAP(SampleMetric):
    """`IndoorMetric`'s mean average precision at IoU 0.25 and 0.5, and each class's.

    The mean is over the classes that have a true box; one that is never predicted scores 0.
    """

    fields = ("eval_ann_info", "pred_instances_3d")
    names = ("ap25", "ap50")

    def compute_metrics(self, results: list[Record]) -> dict[str, float]:
        assert self.dataset_meta is not None
        classes = self.dataset_meta["classes"]
        present = np.unique(np.concatenate([r["eval_ann_info"]["gt_labels_3d"] for r in results]))
        present = present[present >= 0]  # mmdet3d's mark of a box of no chosen class.
        if not len(present):
            raise InputError("No scene of this split has a box, so there is nothing to score.")
        pairs = []
        for truth, found in ([record[field] for field in self.fields] for record in results):
            # One box of an absent class would make mmdet3d's mean NaN.
            kept = np.isin(found["labels_3d"].numpy(), present)
            known = np.asarray(truth["gt_labels_3d"]) >= 0
            truth = {key: truth[key][known] for key in ("gt_bboxes_3d", "gt_labels_3d")}
            pairs.append((truth, {key: values[kept] for key, values in found.items()}))
        metric = import_mmdet3d("evaluation").IndoorMetric(prefix="scenes")
        metric.dataset_meta = {"classes": classes}
        scores = metric.compute_metrics(pairs)
        thresholds = dict(zip(self.names, ("0.25", "0.50"), strict=True))
        return {name: 100 * scores[f"mAP_{iou}"] for name, iou in thresholds.items()} | {
            f"{name}/{classes[label]}": 100 * scores[f"{classes[label]}_AP_{iou}"]
            for name, iou in thresholds.items()
            for label in present
        }
