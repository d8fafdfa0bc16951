"""A user's own clouds with part labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_shape
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.labels import UNLABELLED, point_labels
from mv3dmae.fileio.points import LABELLED_SUFFIXES, is_measured
from mv3dmae.registry import DATASETS
from mv3dmae.structures.left_out import kept_rows

from .cleaning import clean_shape
from .shape_folder import ShapeFolder
from .transforms.packing import Results


@DATASETS.register_module()
class PartFolder(ShapeFolder):
    """Clouds as `CLASS/{train,test}/NAME.*`, with `NAME.labels` or a column named `label`.

    Unlabelled points are dropped.

    Args:
        parts: The names of each class's parts.
        **dataset: As for `ShapeFolder`.
    """

    HELP = "Expected CLASS/{train,test}/NAME.ply, or another format, and NAME.labels beside it."
    SUFFIXES = LABELLED_SUFFIXES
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
        return self.parse(files, _labelled_vertices)

    def read(self, index: int) -> Results:
        _, label, source = self.shapes[index]
        assert isinstance(source, Path)
        shape = read_shape(self.copies[source], labels=True)
        points = shape.rows
        labels = point_labels(source, shape.labels, self.parts[label], len(points))
        kept = is_measured(points) & (labels != UNLABELLED)
        if not kept.any():
            raise InputError(f"{source}: none of its points has a label.")
        first = sum(self.metainfo["parts_per_class"][:label])
        return {"points": points[kept], "point_labels": labels[kept] + first}


def _labelled_vertices(path: Path, axes: Axes, columns: Sequence[str], clean: bool) -> np.ndarray:
    """Return records of x, y, z and any label; a point that cleaning leaves out is NaN."""
    shape = read_shape(path, columns=columns, labels=True)
    shape.rows[~kept_rows(clean_shape(shape, axes.of(path), path, clean=clean), path)] = np.nan
    fields = dict(zip("xyz", shape.rows.T, strict=True))
    if shape.labels is not None:
        fields["label"] = shape.labels
    return np.rec.fromarrays([*fields.values()], [(name, v.dtype) for name, v in fields.items()])
