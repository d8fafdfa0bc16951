"""ShapeNetPart: 16 categories with 50 parts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mv3dmae.errors import InputError, check_choice
from mv3dmae.fileio.cache import quick_copies
from mv3dmae.fileio.tables import read_table
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .splits import Listing, Shape
from .transforms.packing import Results

# Each category's number of parts. Part labels run through the categories in this order.
PARTS = {
    **{"airplane": 4, "bag": 2, "cap": 2, "car": 4, "chair": 4, "earphone": 3, "guitar": 3},
    **{"knife": 2, "lamp": 4, "laptop": 2, "motorbike": 6, "mug": 2, "pistol": 3, "rocket": 3},
    **{"skateboard": 3, "table": 3},
}


@DATASETS.register_module()
class ShapeNetPart(ShapeDataset):
    """Clouds with a part label on every point, y up.

    Args:
        categories: Keep only the shapes of these; classes and labels keep their numbers.
        **dataset: As for `ShapeDataset`.
    """

    HELP = """Expected synsetoffset2category.txt, train_test_split/shuffled_*_file_list.json and
SYNSET/ID.txt (shapenetcore_partanno_segmentation_benchmark_v0_normal, linked from
https://github.com/charlesq34/pointnet2)."""

    def __init__(self, *, categories: Sequence[str] = tuple(PARTS), **dataset: Any) -> None:
        self.categories = [name.lower() for name in categories]
        for name in self.categories:
            check_choice("ShapeNetPart category", name, PARTS)
        super().__init__(**dataset)
        self.metainfo["parts_per_class"] = [PARTS[name] for name in self.metainfo["classes"]]

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        path, classes = self.root / "synsetoffset2category.txt", list(PARTS)
        labels = {}
        for line in self.read_lines(path):
            name, synset = line.lower().split()[0], line.split()[-1]
            check_choice(f"category in {path}:", name, PARTS)
            labels[synset] = classes.index(name)
        shapes, val_names = [], set()
        for part in ("train", "val") if split == "train" else ("test",):
            listing = self.root / "train_test_split" / f"shuffled_{part}_file_list.json"
            for entry in self.read_json(listing):
                name = "/".join(str(entry).split("/")[-2:])
                synset = name.partition("/")[0]
                check_choice(f"synset in {listing}:", synset, labels)
                if classes[labels[synset]] in self.categories:
                    shapes.append(Shape(name, labels[synset], self.root / f"{name}.txt"))
                    if part == "val":
                        val_names.add(name)
        return Listing(shapes, classes, "y", val_names)

    def cache(self, files: list[Path]) -> list[Path]:
        return quick_copies(files, read_table, columns=7 if self.normals else 4)

    def read(self, index: int) -> Results:
        _, label, source = self.shapes[index]
        assert isinstance(source, Path)
        table = np.load(self.copies[source])
        category = self.metainfo["classes"][label]
        first = sum(list(PARTS.values())[: list(PARTS).index(category)])
        parts = table[:, -1] - first
        if not np.isin(parts, range(PARTS[category])).all():
            last = first + PARTS[category] - 1
            raise InputError(f"{source}: its category's part labels run from {first} to {last}.")
        # The same as the file's labels, unless `names` has left some categories out.
        earlier = self.metainfo["classes"][:label]
        labels = parts.astype(np.int64) + sum(PARTS[name] for name in earlier)
        normals = {"normals": table[:, 3:6]} if self.normals else {}
        return {"points": table[:, :3], "point_labels": labels, **normals}
