"""Keeping the test predictions."""

from typing import Any

from mmengine.hooks import Hook

from mv3dmae.evaluation.metrics import Record, gather_in_order
from mv3dmae.structures.geometry import visible_points


class PredictionHook(Hook):
    """Collect each test sample's name, label and prediction in `records`, as plain data."""

    def __init__(self) -> None:
        self.records: list[Record] = []

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for i, sample in enumerate(outputs):
            sample.points = visible_points({k: v[i] for k, v in data_batch["inputs"].items()})
            known = [field for field in ("sample_idx", "name", "gt_label") if field in sample]
            about = {field: sample.get(field) for field in known}
            self.records.append(about | runner.task.record(sample))

    def after_test(self, runner: Any) -> None:
        self.records = gather_in_order(self.records, len(runner.test_dataloader.dataset))
