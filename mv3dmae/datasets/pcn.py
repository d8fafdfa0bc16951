"""The partial scans of PCN, as a classification set."""

from typing import Literal

from mv3dmae.errors import InputError
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .splits import Listing, Shape, name_seed

TRAINING_SCANS = 8


@DATASETS.register_module()
class PCN(ShapeDataset):
    """One partial scan of each shape, y up. Of a training shape's eight, its name picks one."""

    HELP = """Expected PCN.json and {train,val,test}/partial/SYNSET/ID/00.pcd
(PCN, linked from https://github.com/yuxumin/PoinTr/blob/master/DATASET.md).
The list is not in that download: copy data/PCN/PCN.json from PoinTr's repository."""

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        path = self.root / "PCN.json"
        categories = self.read_json(path)
        shapes, val_names = [], set()
        try:
            classes = [category["taxonomy_name"] for category in categories]
            for part in ("train", "val") if split == "train" else ("test",):
                for label, category in enumerate(categories):
                    for name in (f"{category['taxonomy_id']}/{id_}" for id_ in category[part]):
                        scan = name_seed(name) % TRAINING_SCANS if part == "train" else 0
                        source = self.root / part / "partial" / name / f"{scan:02d}.pcd"
                        shapes.append(Shape(name, label, source))
                        if part == "val":
                            val_names.add(name)
        except (KeyError, TypeError) as error:
            raise InputError(f"{path}: not PCN's list of categories ({error!r}).") from error
        return Listing(shapes, classes, "y", val_names)
