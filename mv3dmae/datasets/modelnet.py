"""ModelNet40 and ModelNet10, in the four layouts in use."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.cache import quick_copies
from mv3dmae.fileio.pickles import pickled_arrays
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
PACKED_SUFFIX = "_8192pts_fps.dat"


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
  Point-BERT's    modelnet40_{train,test}.txt and modelnet40_{train,test}_8192pts_fps.dat
                  (linked from https://github.com/lulutang0608/Point-BERT/blob/master/DATASET.md)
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
        if any(self.root.glob("modelnet[14]0_t*")):
            listing = self._list_resampled(split)
        elif any(self.root.glob("*.h5")):
            listing = self._list_hdf5(split)
        else:
            if absent := [name for name in self.classes if not (self.root / name).is_dir()]:
                raise self.missing(f"no listing, no .h5 file and no folder '{absent[0]}'")
            listing = list_class_folders(self.root, split, self.classes)
        # A partial copy would give a figure that looks like ModelNet's and is not.
        labels = {shape.label for shape in listing.shapes}
        if absent := [name for label, name in enumerate(self.classes) if label not in labels]:
            raise self.missing(f"its {split} split has no '{absent[0]}'")
        return listing

    def cache(self, files: list[Path]) -> list[Path]:
        # Of the layouts with a file for each shape, only the resampled text has normals.
        self.with_normals = self.normals and bool(files) and files[0].parents[1] == self.root
        return (
            quick_copies(files, read_table, columns=6)
            if self.with_normals
            else super().cache(files)
        )

    def read(self, index: int) -> Results:
        source = self.shapes[index].source
        if not isinstance(source, Path):
            table = source()
        elif self.with_normals:
            table = np.load(self.copies[source])
        else:
            return super().read(index)
        if self.normals and table.shape[1] >= 6:
            return {"points": table[:, :3], "normals": table[:, 3:6]}
        return {"points": table[:, :3]}

    def _list_resampled(self, split: str) -> Listing:
        """ModelNet10 has lists and packed files of its own, but can do with ModelNet40's."""
        stems = [f"modelnet{count}_{split}" for count in (len(self.classes), 40)]
        has_text = any(self.root.glob("*/*_[0-9]*.txt"))
        suffix = ".txt" if has_text else PACKED_SUFFIX
        stem = next((stem for stem in stems if (self.root / f"{stem}{suffix}").exists()), stems[1])
        path = self.root / f"{stem}.txt"
        names = self.read_lines(path)
        categories = [name.rpartition("_")[0] for name in names]
        for name, category in zip(names, categories, strict=True):
            if category not in MODELNET40:
                raise InputError(f"{path}: '{name}' is not a ModelNet name like chair_0001.")
        sources: Sequence[Path | Callable[[], np.ndarray]]
        if has_text:
            sources = [self.root / c / f"{n}.txt" for c, n in zip(categories, names, strict=True)]
        else:
            sources = self._packed_clouds(self.root / f"{stem}{PACKED_SUFFIX}", categories)
        shapes = [
            Shape(f"{category}/{names[i]}", self.classes.index(category), sources[i])
            for i, category in enumerate(categories)
            if category in self.classes
        ]
        return Listing(shapes, self.classes, "y")

    def _packed_clouds(self, path: Path, categories: list[str]) -> list[Callable[[], np.ndarray]]:
        """Return a reader for each cloud of Point-BERT's file, whose list has these classes."""
        if not path.is_file():
            raise self.missing(f"it has no CLASS/CLASS_0001.txt files, and no {path.name}")
        # Through the cache, so that ranks and workers share one mapped copy of 2 GB.
        (copy,) = quick_copies([path], read_packed_clouds)
        labels = np.load(copy, mmap_mode="r")["label"].tolist()
        # The file names no shape, so a list in another order would pair them wrongly.
        pairs = set(zip(categories, labels, strict=False))
        if len(labels) != len(categories) or not len(pairs) == len({*labels}) == len({*categories}):
            raise InputError(f"{path}: its {len(labels)} labels do not follow the list beside it.")
        return [partial(_packed_cloud, copy, index) for index in range(len(labels))]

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


def read_packed_clouds(path: Path) -> np.ndarray:
    """Read Point-BERT's pickle as records (n,) of a `label` and a `cloud` (N, 3 or 6)."""
    with pickled_arrays(path, "a list of clouds and a list of labels") as (clouds, labels):
        size = np.shape(clouds[0])
        records = np.empty(len(clouds), [("label", np.int64), ("cloud", np.float32, size)])
        for record, cloud, label in zip(records, clouds, labels, strict=True):
            if np.shape(cloud) != size or size[1] < 3 or not np.isfinite(cloud).all():
                raise ValueError("the clouds are not finite 3D points of one size")
            record["label"], record["cloud"] = np.ravel(label)[0], cloud
    return records


def _packed_cloud(copy: Path, index: int) -> np.ndarray:
    return np.array(np.load(copy, mmap_mode="r")[index]["cloud"])
