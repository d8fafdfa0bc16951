"""The published few-shot folds of ModelNet40."""

import hashlib
import pickle
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mv3dmae.errors import InputError, first_line
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .modelnet import MODELNET40
from .splits import Listing, Shape

# All that a pickle of NumPy arrays refers to, in any NumPy version and protocol.
ARRAY_GLOBALS = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("_codecs", "encode"),
    *(
        (f"numpy.{core}.{module}", name)
        for core in ("core", "_core")
        for module, name in (
            ("multiarray", "_reconstruct"),
            ("multiarray", "scalar"),
            ("numeric", "_frombuffer"),
        )
    ),
}


class ArrayUnpickler(pickle.Unpickler):
    """Loads arrays and built-in containers, and nothing that could run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in ARRAY_GLOBALS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not an array")
        return super().find_class(module, name)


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
    try:
        with path.open("rb") as file:
            entries = ArrayUnpickler(file).load()[split]
        for cloud, _, original in entries:
            points, label = np.array(cloud[:, :3], np.float32), int(np.ravel(original)[0])
            if not np.isfinite(points).all() or points.shape[1] != 3:
                raise ValueError("a cloud is not finite 3D points")
            # The files name no shape. Naming by content lets the folds share features.
            name = f"{MODELNET40[label]}/{hashlib.sha256(points.tobytes()).hexdigest()[:16]}"
            shapes.append(Shape(name, label, partial(np.asarray, points)))
    except (pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a few-shot fold ({first_line(error)}).") from error
    return shapes
