"""A user's own clouds with part labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio import POINT_SUFFIXES, read_rows
from mv3dmae.fileio.cache import quick_copies
from mv3dmae.fileio.labels import UNLABELLED, beside, read_point_labels
from mv3dmae.fileio.points import is_measured
from mv3dmae.registry import DATASETS

from .shape_folder import ShapeFolder
from .transforms.packing import Results


@DATASETS.register_module()
class PartFolder(ShapeFolder):
    """Clouds as `CLASS/{train,test}/NAME.*`, each with `NAME.labels`; unlabelled points go.

    Args:
        parts: The names of each class's parts.
        **dataset: As for `ShapeDataset`.
    """

    HELP = "Expected CLASS/{train,test}/NAME.ply, or another format, and NAME.labels beside it."
    SUFFIXES = POINT_SUFFIXES
    samples_meshes = False

    def __init__(self, *, parts: Mapping[str, Sequence[str]], **dataset: Any) -> None:
        super().__init__(**dataset)
        classes = self.metainfo["classes"]
        if absent := [name for name in classes if not parts.get(name)]:
            raise InputError(f"The config's `parts` names no parts of '{absent[0]}'.")
        self.parts = [list(parts[name]) for name in classes]
        self.metainfo["parts_per_class"] = [len(names) for names in self.parts]
        self.metainfo["part_names"] = [name for names in self.parts for name in names]
        for index in range(len(self)):  # A fault shows now, not at whichever step meets it.
            self.read(index)

    def cache(self, files: list[Path]) -> list[Path]:
        return quick_copies(files, _vertices)

    def read(self, index: int) -> Results:
        _, label, source = self.shapes[index]
        assert isinstance(source, Path)
        points = read_rows(self.copies[source])
        labels = read_point_labels(beside(source, ".labels"), self.parts[label], len(points))
        kept = is_measured(points) & (labels != UNLABELLED)
        if not kept.any():
            raise InputError(f"{source}: none of its points has a label.")
        first = sum(self.metainfo["parts_per_class"][:label])
        return {"points": points[kept], "point_labels": labels[kept] + first}


def _vertices(path: Path) -> np.ndarray:
    return read_rows(path, mesh_points=None)
