"""ModelNet40 and ModelNet10, in the three layouts in use."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.cache import quick_copies
from mv3dmae.fileio.tables import read_table
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .hdf5 import read_hdf5_shapes
from .shape_folder import list_class_folders
from .splits import Listing, Shape
from .transforms.packing import Results

# fmt: off
MODELNET40 = (
    "airplane", "bathtub", "bed", "bench", "bookshelf", "bottle", "bowl", "car", "chair", "cone",
    "cup", "curtain", "desk", "door", "dresser", "flower_pot", "glass_box", "guitar", "keyboard",
    "lamp", "laptop", "mantel", "monitor", "night_stand", "person", "piano", "plant", "radio",
    "range_hood", "sink", "sofa", "stairs", "stool", "table", "tent", "toilet", "tv_stand", "vase",
    "wardrobe", "xbox",
)
MODELNET10 = (
    "bathtub", "bed", "chair", "desk", "dresser", "monitor", "night_stand", "sofa", "table",
    "toilet",
)
# fmt: on


@DATASETS.register_module()
class ModelNet(ShapeDataset):
    """ModelNet; the layout is recognised from the folder's content.

    Args:
        num_classes: 40 or 10. ModelNet10 can be read from a ModelNet40 folder.
        **dataset: As for `ShapeDataset`.
    """

    HELP = """Expected one of:
  resampled text  modelnet40_{train,test}.txt and CLASS/CLASS_0001.txt
                  (modelnet40_normal_resampled, linked from https://github.com/charlesq34/pointnet2)
  HDF5            ply_data_{train,test}*.h5
                  (modelnet40_ply_hdf5_2048, linked from https://github.com/charlesq34/pointnet)
  class folders   CLASS/{train,test}/FILE, meshes or clouds (https://modelnet.cs.princeton.edu)"""

    def __init__(self, *, num_classes: Literal[10, 40] = 40, **dataset: Any) -> None:
        if num_classes not in (10, 40):
            raise InputError(f"ModelNet has 10 or 40 classes, not {num_classes}.")
        self.classes = MODELNET40 if num_classes == 40 else MODELNET10
        super().__init__(**dataset)

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        if not self.root.is_dir():
            raise self.missing("no such folder")
        if any(self.root.glob("modelnet[14]0_t*.txt")):
            listing = self._list_resampled(split)
        elif any(self.root.glob("*.h5")):
            listing = self._list_hdf5(split)
        else:
            if absent := [name for name in self.classes if not (self.root / name).is_dir()]:
                raise self.missing(f"no listing, no .h5 file and no folder '{absent[0]}'")
            listing = list_class_folders(self.root, self.classes, split)
        # A partial copy would give a figure that looks like ModelNet's and is not.
        labels = {shape.label for shape in listing.shapes}
        if absent := [name for label, name in enumerate(self.classes) if label not in labels]:
            raise self.missing(f"its {split} split has no '{absent[0]}'")
        return listing

    def cache(self, files: list[Path]) -> list[Path]:
        # Only the resampled text has normals.
        self.with_normals = self.normals and bool(files) and files[0].parents[1] == self.root
        return (
            quick_copies(files, read_table, columns=6)
            if self.with_normals
            else super().cache(files)
        )

    def read(self, index: int) -> Results:
        source = self.shapes[index].source
        if not (self.with_normals and isinstance(source, Path)):
            return super().read(index)
        table = np.load(self.copies[source])
        return {"points": table[:, :3], "normals": table[:, 3:6]}

    def _list_resampled(self, split: str) -> Listing:
        path = self.root / f"modelnet{len(self.classes)}_{split}.txt"
        if not path.exists():
            path = self.root / f"modelnet40_{split}.txt"
        shapes = []
        for name in self.read_lines(path):
            category = name.rpartition("_")[0]
            if category not in MODELNET40:
                raise InputError(f"{path}: '{name}' is not a ModelNet name like chair_0001.")
            if category in self.classes:
                source = self.root / category / f"{name}.txt"
                shapes.append(Shape(f"{category}/{name}", self.classes.index(category), source))
        return Listing(shapes, self.classes, "y")

    def _list_hdf5(self, split: str) -> Listing:
        names_file = self.root / "shape_names.txt"
        stored = self.read_lines(names_file) if names_file.exists() else MODELNET40
        shapes = [
            shape._replace(label=self.classes.index(stored[shape.label]))
            for path in sorted(self.root.glob(f"*{split}*.h5"))
            if not path.name.startswith(".")
            for shape in read_hdf5_shapes(path, len(stored))
            if stored[shape.label] in self.classes
        ]
        return Listing(shapes, self.classes, "y")
