"""ScanObjectNN: real scans of furniture."""

from typing import Any, Literal

from mv3dmae.errors import InputError, check_choice
from mv3dmae.registry import DATASETS

from .base import ShapeDataset
from .hdf5 import read_hdf5_shapes
from .splits import Listing

CLASSES = (
    *("bag", "bin", "box", "cabinet", "chair", "desk", "display", "door", "shelf", "table"),
    *("bed", "pillow", "sink", "sofa", "toilet"),
)
VARIANTS = {
    "OBJ-BG": "main_split/{}_objectdataset.h5",
    "OBJ-ONLY": "main_split_nobg/{}_objectdataset.h5",
    "PB-T50-RS": "main_split/{}_objectdataset_augmentedrot_scale75.h5",
}


@DATASETS.register_module()
class ScanObjectNN(ShapeDataset):
    """Clouds of 2,048 points, y up.

    PB-T50-RS holds several perturbed copies of each scan and does not say which belong together,
    so it has no `val`: any cut would validate on copies of the training scans.

    Args:
        variant: `OBJ-BG`, `OBJ-ONLY` or `PB-T50-RS`.
        **dataset: As for `ShapeDataset`.
    """

    HELP = """Expected main_split/ and main_split_nobg/ with {training,test}_objectdataset*.h5
(h5_files.zip, from https://hkust-vgd.github.io/scanobjectnn/)."""

    def __init__(self, *, variant: str = "OBJ-BG", **dataset: Any) -> None:
        check_choice("ScanObjectNN variant", variant, VARIANTS)
        if variant == "PB-T50-RS" and dataset.get("split") == "val":
            raise InputError(
                "PB-T50-RS holds unmarked copies of each scan, so nothing can be held out of it. "
                "Train with --final-fit, and give a linear SVM a single value in c_values."
            )
        self.variant = variant
        super().__init__(**dataset)

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        path = self.root / VARIANTS[self.variant].format("training" if split == "train" else split)
        if not path.is_file():
            raise self.missing(f"{path} is missing")
        return Listing(read_hdf5_shapes(path, len(CLASSES)), CLASSES, "y")
