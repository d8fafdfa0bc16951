"""Shapes in class folders."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mv3dmae.fileio import SHAPE_SUFFIXES
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.cache import Parser, quick_copies
from mv3dmae.fileio.columns import column_names
from mv3dmae.fileio.folders import one_file_per_shape
from mv3dmae.registry import DATASETS
from mv3dmae.structures.left_out import kept_rows

from .base import ShapeDataset
from .class_folders import list_labelled
from .cleaning import clean_shape
from .splits import Listing, Shape
from .transforms.loading import load_shape


@DATASETS.register_module()
class ShapeFolder(ShapeDataset):
    """Meshes or clouds in the class folders that `fit` takes, z up unless `up_axis` is given.

    Args:
        columns: Names for the columns of text, BIN and NPY files; `_` skips one.
        clean: Clean each scan as inference does, once, into the cache.
        **dataset: As for `ShapeDataset`.
    """

    SUFFIXES = SHAPE_SUFFIXES
    HELP = "Expected CLASS/train/FILE and CLASS/test/FILE, each FILE a mesh or a point cloud."

    def __init__(
        self, *, columns: Sequence[str] | None = None, clean: bool = True, **dataset: Any
    ) -> None:
        self.columns, self.clean = column_names(columns), clean
        super().__init__(**dataset)

    def cache(self, files: list[Path]) -> list[Path]:
        return self.parse(files, _cleaned_points, mesh_points=self.mesh_points)

    def parse(self, files: list[Path], parser: Parser, **options: object) -> list[Path]:
        """Store what `parser` makes of each file, given its `axes`, `columns` and `clean` too."""
        options |= {"axes": self.pipeline.axes, "columns": self.columns, "clean": self.clean}
        return quick_copies(files, parser, parse_all=True, **options)

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        if not self.root.is_dir():
            raise self.missing("no such folder")
        return list_class_folders(self.root, split, suffixes=self.SUFFIXES)


def _cleaned_points(
    path: Path, *, mesh_points: int, axes: Axes, columns: Sequence[str], clean: bool
) -> np.ndarray:
    """Read the points (N, 3) that inference would keep, in float64 as it has them."""
    shape = load_shape(path, mesh_points, columns=columns)
    return shape.rows[kept_rows(clean_shape(shape, axes.of(path), path, clean=clean), path)]


def list_class_folders(
    root: Path,
    split: Literal["train", "test"],
    classes: Sequence[str] | None = None,
    suffixes: Collection[str] = SHAPE_SUFFIXES,
) -> Listing:
    """List the test files, or all the others, of `classes` or else of every class."""
    files = list_labelled(root, suffixes)
    classes = classes or sorted({file.label for file in files})
    labels = {name: label for label, name in enumerate(classes)}
    files = [f for f in files if f.label in labels and (f.split == "test") == (split == "test")]
    kept = set(one_file_per_shape([file.path for file in files]))
    files = [file for file in files if file.path in kept]
    shapes = [Shape(file.name, labels[file.label], file.path) for file in files]
    return Listing(shapes, classes, "z", {file.name for file in files if file.split == "val"})
