"""ShapeNet55, the pre-training set."""

from typing import Literal

from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .splits import Listing, Shape


@DATASETS.register_module()
class ShapeNet55(ShapeDataset):
    """Clouds of 8,192 points, y up. A class is named by its WordNet synset."""

    HELP = """Expected ShapeNet-55/{train,test}.txt, whose lines name shapenet_pc/SYNSET-ID.npy
(ShapeNet55-34, linked from https://github.com/lulutang0608/Point-BERT/blob/master/DATASET.md).
The two lists are not in that download: copy data/ShapeNet55-34/ShapeNet-55 from Point-BERT's
repository."""

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        lists = self.root / "ShapeNet-55"
        names = {part: self.read_lines(lists / f"{part}.txt") for part in ("train", "test")}
        classes = sorted({name.partition("-")[0] for part in names.values() for name in part})
        folder = self.root / "shapenet_pc"
        present = {path.name for path in folder.glob("*.npy")}
        if absent := [name for name in names[split] if name not in present]:
            raise self.missing(f"{len(absent)} files are missing, such as {folder / absent[0]}")
        shapes = [
            Shape(name.removesuffix(".npy"), classes.index(name.partition("-")[0]), folder / name)
            for name in names[split]
        ]
        return Listing(shapes, classes, "y")
