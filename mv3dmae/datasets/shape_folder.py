"""Shapes in class folders."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from mv3dmae.fileio import SHAPE_SUFFIXES
from mv3dmae.fileio.folders import one_file_per_shape
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .class_folders import list_labelled
from .splits import Listing, Shape


@DATASETS.register_module()
class ShapeFolder(ShapeDataset):
    """Meshes or clouds in the class folders that `fit` takes, z up unless `up_axis` is given."""

    SUFFIXES = SHAPE_SUFFIXES
    HELP = "Expected CLASS/train/FILE and CLASS/test/FILE, each FILE a mesh or a point cloud."

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        if not self.root.is_dir():
            raise self.missing("no such folder")
        return list_class_folders(self.root, split, suffixes=self.SUFFIXES)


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
