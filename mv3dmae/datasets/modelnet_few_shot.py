"""The published few-shot folds of ModelNet40."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mv3dmae.fileio.pickles import pickled_arrays
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .modelnet import MODELNET40
from .splits import Listing, Shape


@DATASETS.register_module()
class ModelNetFewShot(ShapeDataset):
    """The shapes of some folds, y up: `trainval` is their support set and `test` their queries.

    Args:
        folds: Files under the root, without `.pkl`, such as `5way_10shot/0`.
        **dataset: As for `ShapeDataset`.
    """

    HELP = """Expected {5,10}way_{10,20}shot/{0..9}.pkl
(ModelNetFewshot, linked from https://github.com/lulutang0608/Point-BERT/blob/master/DATASET.md)."""

    def __init__(self, *, folds: Sequence[str], **dataset: Any) -> None:
        self.folds = folds
        super().__init__(**dataset)

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        shapes: dict[str, Shape] = {}
        for path in (self.root / f"{fold}.pkl" for fold in self.folds):
            if not path.is_file():
                raise self.missing(f"{path} is missing")
            shapes |= {shape.name: shape for shape in _read_fold(path, split)}
        return Listing(list(shapes.values()), MODELNET40, "y")


def _read_fold(path: Path, split: str) -> list[Shape]:
    shapes = []
    with pickled_arrays(path, "a few-shot fold") as fold:
        for cloud, _, original in fold[split]:
            points, label = np.array(cloud[:, :3], np.float32), int(np.ravel(original)[0])
            if not np.isfinite(points).all() or points.shape[1] != 3:
                raise ValueError("a cloud is not finite 3D points")
            # The files name no shape. Naming by content lets the folds share features.
            name = f"{MODELNET40[label]}/{hashlib.sha256(points.tobytes()).hexdigest()[:16]}"
            shapes.append(Shape(name, label, partial(np.asarray, points)))
    return shapes
