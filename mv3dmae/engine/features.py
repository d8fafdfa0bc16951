"""Running a model over a whole data set, across ranks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from mmengine.dist import is_main_process
from torch import Tensor
from tqdm import tqdm

from mv3dmae.errors import InputError, TrainingError
from mv3dmae.evaluation import Features
from mv3dmae.evaluation.metrics import gather_in_order
from mv3dmae.models import BaseTask, Embedder

from .data import ShapeLoader


@torch.no_grad()
def extract_features(
    model: BaseTask,
    loader: ShapeLoader,
    title: str,
    compute: Callable[[dict[str, Any]], Tensor] | None = None,
) -> Features:
    """Apply `compute`, by default the model's `embed`, to a data set; every rank gets it all."""
    if not isinstance(model, Embedder):
        raise InputError(f"A {type(model).__name__} gives no feature for a whole shape.")
    records = []
    for batch in tqdm(loader, title, disable=not is_main_process(), delay=2, mininterval=5):
        vectors = (compute or model.embed)(model.data_preprocessor(batch)["inputs"]).cpu().numpy()
        for sample, vector in zip(batch["data_samples"], vectors, strict=True):
            records.append({"sample_idx": sample.sample_idx, "row": (vector, sample.gt_label)})
    rows = [record["row"] for record in gather_in_order(records, len(loader.dataset))]
    features = Features(*(np.stack(column) for column in zip(*rows, strict=True)))
    if not np.isfinite(features.vectors).all():
        raise TrainingError("The model gives features that are not finite.")
    return features
