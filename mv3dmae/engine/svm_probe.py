"""Running the linear SVM on a model's features, across ranks."""

from collections.abc import Sequence
from typing import Any

from mmengine.dist import broadcast_object_list, is_main_process

from mv3dmae.datasets import ShapeDataset
from mv3dmae.errors import InputError
from mv3dmae.evaluation import linear_svm
from mv3dmae.evaluation.linear_svm import C_VALUES
from mv3dmae.evaluation.metrics import ACCURACY_NAMES
from mv3dmae.models import BaseTask
from mv3dmae.registry import DATASETS, Count, builds

from .data import build_loader
from .features import extract_features


class SVMProbe:
    """A linear SVM on a labelled data set, which need not be the one trained on.

    Args:
        stage, select_on_test: Filled in by the loop. They choose the splits.
        dataset: Config of the data set, without `split`.
        batch_size, num_workers: For computing the features.
        c_values: Candidates for C. With only one, a test needs no validation split.
        standardize: Scale each feature to unit variance; the paper does not.
    """

    def __init__(
        self,
        stage: str,
        select_on_test: bool,
        *,
        dataset: dict[str, Any],
        batch_size: Count = 16,
        num_workers: int = 0,
        c_values: Sequence[float] = C_VALUES,
        standardize: bool = True,
    ) -> None:
        if not isinstance(c_values, list | tuple) or min(c_values, default=0) <= 0:
            raise InputError(f"c_values must be a list of positive numbers, not {c_values}.")
        if not builds(dataset, ShapeDataset, DATASETS):
            raise InputError("linear_svm cuts its own splits: give it a dataset with no wrapper.")
        if select_on_test or (stage == "test" and len(c_values) == 1):
            splits = ["trainval", "test"]
        else:
            splits = ["train", "val", "test"] if stage == "test" else ["train", "val"]
        options = {"batch_size": batch_size, "num_workers": num_workers}
        self.loaders = {
            split: build_loader({"dataset": {**dataset, "split": split}, **options})
            for split in splits
        }
        self.c_values, self.standardize = c_values, standardize

    def metric_names(self) -> list[str]:
        return [f"svm/{name}" for name in ACCURACY_NAMES]

    def run(self, model: BaseTask) -> dict[str, float]:
        """Return `svm/accuracy`, `svm/mean_class_accuracy` and `svm/c`."""
        features = [
            extract_features(model, loader, f"SVM features ({split})")
            for split, loader in self.loaders.items()
        ]
        result: list[Any] = [None]
        if is_main_process():
            result = [linear_svm(*features, c_values=self.c_values, standardize=self.standardize)]
        broadcast_object_list(result)
        return {f"svm/{name}": value for name, value in result[0].items()}
