"""Shapes in class folders."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from mv3dmae.fileio import POINT_SUFFIXES
from mv3dmae.fileio.folders import shape_files, subfolders
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .splits import Listing, Shape

VAL_FOLDERS = ("val", "valid", "validation")


@DATASETS.register_module()
class ShapeFolder(ShapeDataset):
    """Meshes or clouds as `CLASS/{train,test}/FILE`, z up unless `up_axis` says otherwise."""

    SUFFIXES = POINT_SUFFIXES
    HELP = "Expected CLASS/train/FILE and CLASS/test/FILE, each FILE a mesh or a point cloud."

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        if not self.root.is_dir():
            raise self.missing("no such folder")
        classes = sorted(
            name for name, folder in subfolders(self.root).items() if _has_splits(folder)
        )
        return list_class_folders(self.root, classes, split, self.SUFFIXES)


def list_class_folders(
    root: Path, classes: Sequence[str], split: str, suffixes: Collection[str] = POINT_SUFFIXES
) -> Listing:
    """List the files of `root/CLASS/split`, and for `train` those of any `val` folder too."""
    shapes, val_names = [], set()
    for label, name in enumerate(classes):
        for folder in subfolders(root / name).values():
            is_val = folder.name.lower() in VAL_FOLDERS
            if ("train" if is_val else folder.name.lower()) == split:
                prefix = f"{name}/val" if is_val else name
                found = [
                    Shape(f"{prefix}/{path.name}", label, path)
                    for path in shape_files(folder, suffixes)
                ]
                shapes += found
                val_names |= {shape.name for shape in found if is_val}
    return Listing(shapes, classes, "z", val_names)


def _has_splits(folder: Path) -> bool:
    return any(name.lower() in ("train", "test") for name in subfolders(folder))
