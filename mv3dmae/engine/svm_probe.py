"""Running the linear SVM on a model's features, across ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.dist import broadcast_object_list, is_main_process
from tqdm import tqdm

from mv3dmae.errors import InputError, TrainingError
from mv3dmae.evaluation import Features, linear_svm
from mv3dmae.evaluation.linear_svm import C_VALUES
from mv3dmae.evaluation.metrics import gather_in_order
from mv3dmae.models import BaseTask, Embedder

from .data import ShapeLoader, build_loader


@torch.no_grad()
def extract_features(model: BaseTask, loader: ShapeLoader, title: str) -> Features:
    """Embed a data set, in its order; every rank gets the whole result."""
    if not isinstance(model, Embedder):
        raise InputError(f"A {type(model).__name__} gives no features for a linear classifier.")
    records = []
    for batch in tqdm(loader, title, disable=not is_main_process(), delay=2, mininterval=5):
        vectors = model.embed(model.data_preprocessor(batch)["inputs"]).cpu().numpy()
        for sample, vector in zip(batch["data_samples"], vectors, strict=True):
            records.append({"sample_idx": sample.sample_idx, "row": (vector, sample.gt_label)})
    rows = [record["row"] for record in gather_in_order(records, len(loader.dataset))]
    features = Features(*(np.stack(column) for column in zip(*rows, strict=True)))
    if not np.isfinite(features.vectors).all():
        raise TrainingError("The model gives features that are not finite.")
    return features


class SVMProbe:
    """A linear SVM on a labelled data set, which need not be the one trained on.

    Args:
        stage, select_on_test: Filled in by the loop. They choose the splits.
        dataset: Config of the data set, without `split`.
        batch_size, num_workers: For computing the features.
        c_values: Candidates for C.
        standardize: Scale each feature to unit variance; the paper does not.
    """

    def __init__(
        self,
        stage: str,
        select_on_test: bool,
        *,
        dataset: dict[str, Any],
        batch_size: int = 16,
        num_workers: int = 0,
        c_values: Sequence[float] = C_VALUES,
        standardize: bool = True,
    ) -> None:
        if select_on_test:
            splits = ["trainval", "test"]
        else:
            splits = ["train", "val", "test"] if stage == "test" else ["train", "val"]
        options = {"batch_size": batch_size, "num_workers": num_workers}
        self.loaders = {
            split: build_loader({"dataset": {**dataset, "split": split}, **options})
            for split in splits
        }
        self.c_values, self.standardize = c_values, standardize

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
