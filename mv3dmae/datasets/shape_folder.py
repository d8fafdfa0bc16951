"""Shapes in class folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from mv3dmae.fileio import POINT_SUFFIXES
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .splits import Listing, Shape


@DATASETS.register_module()
class ShapeFolder(ShapeDataset):
    """Meshes or clouds as `CLASS/{train,test}/FILE`, z up unless `up_axis` says otherwise."""

    HELP = "Expected CLASS/train/FILE and CLASS/test/FILE, each FILE a mesh or a point cloud."

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        if not self.root.is_dir():
            raise self.missing("no such folder")
        classes = sorted(
            name for name, folder in subfolders(self.root).items() if _has_splits(folder)
        )
        return list_class_folders(self.root, classes, split)


def subfolders(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in _visible(folder) if path.is_dir()}


def list_class_folders(root: Path, classes: Sequence[str], split: str) -> Listing:
    """List the files of `root/CLASS/split`; the split's folder may be in any letter case."""
    shapes = [
        Shape(f"{name}/{path.name}", label, path)
        for label, name in enumerate(classes)
        for folder in subfolders(root / name).values()
        if folder.name.lower() == split
        for path in _visible(folder)
        if path.suffix.lower() in POINT_SUFFIXES and path.stem.lower() not in ("readme", "license")
    ]
    return Listing(shapes, classes, "z")


def _has_splits(folder: Path) -> bool:
    return any(name.lower() in ("train", "test") for name in subfolders(folder))


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
