"""Keeping the test predictions."""

from typing import Any

from mmengine.hooks import Hook
from torch import Tensor

from mv3dmae.evaluation.metrics import Record, gather_in_order
from mv3dmae.structures.boxes import box_tensor

FIELDS = ("sample_idx", "name", "gt_label", "pred_label", "pred_score", "mse", "chamfer")


class PredictionHook(Hook):
    """Collect each test sample's labels, scores and errors in `records`, as plain data."""

    def __init__(self) -> None:
        self.records: list[Record] = []

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for i, sample in enumerate(outputs):
            values = {field: sample.get(field) for field in FIELDS if field in sample}
            if "pred_pts_seg" in sample:
                # A shape's points may be a sample, so its labels alone would mean nothing.
                if not sample.get("is_scene"):
                    values["points"] = data_batch["inputs"]["points"][i]
                values["pred_labels"] = sample.pred_pts_seg.pts_semantic_mask
            if (found := sample.get("pred_instances_3d")) is not None:
                values["boxes"] = box_tensor(found.bboxes_3d)
                values |= {"scores": found.scores_3d, "pred_labels": found.labels_3d}
            self.records.append(
                {k: v.tolist() if isinstance(v, Tensor) else v for k, v in values.items()}
            )

    def after_test(self, runner: Any) -> None:
        self.records = gather_in_order(self.records, len(runner.test_dataloader.dataset))
