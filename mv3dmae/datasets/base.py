"""What all data sets of single shapes share: splits, the up axis and the pipeline."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from mv3dmae.errors import InputError, check_choice
from mv3dmae.fileio import read_points
from mv3dmae.fileio.cache import quick_copies
from mv3dmae.registry import TRANSFORMS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis, normalize

Split = Literal["train", "val", "trainval", "test"]
SPLITS = ("train", "val", "trainval", "test")


class Shape(NamedTuple):
    """A shape's name, its class index, and its file or a function that gives its points."""

    name: str
    label: int
    source: Path | Callable[[], np.ndarray]


class Listing(NamedTuple):
    """The shapes of one published split, all class names, and the axis that points up."""

    shapes: list[Shape]
    classes: Sequence[str]
    up_axis: UpAxis


class ShapeDataset(Dataset[dict[str, Any]]):
    """Labelled shapes, served y up, centred and at unit radius.

    Args:
        data_root: The data set's folder.
        split: `trainval` and `test` are the published splits. `val` is a fixed share of each
            class of `trainval`, and `train` is the rest.
        pipeline: Configs of transforms on a dictionary with `points` (N, 3).
        val_fraction: The share that `val` takes.
        per_class: Keep at most this many shapes of each class, always the same ones.
        up_axis: The axis that points up in the files, if it is not the layout's usual one.
        mesh_points: Points sampled from each mesh.
    """

    # The expected layout and where to get the data, shown when it is missing.
    HELP: ClassVar[str] = ""

    def __init__(
        self,
        *,
        data_root: str = "",
        split: Split = "train",
        pipeline: Sequence[dict[str, Any]] = (),
        val_fraction: float = 0.1,
        per_class: int | None = None,
        up_axis: UpAxis | None = None,
        mesh_points: int = 8192,
    ) -> None:
        check_choice("split", split, SPLITS)
        if not 0 <= val_fraction < 1:
            raise InputError(f"val_fraction must be at least 0 and below 1, not {val_fraction}.")
        self.root, self.split = Path(data_root).expanduser(), split
        listing = self.list_shapes("test" if split == "test" else "train")
        self.up_axis = up_axis or listing.up_axis
        check_choice("up_axis", self.up_axis, TO_Y_UP)
        self.metainfo = {"classes": list(listing.classes), "up_axis": self.up_axis}
        self.shapes = _select(listing.shapes, split, val_fraction, per_class)
        if not self.shapes:
            cause = "has too few shapes to cut one" if listing.shapes else "has no shapes for it"
            raise self.missing(f"the '{split}' split is empty: the folder {cause}")
        files = [shape.source for shape in self.shapes if isinstance(shape.source, Path)]
        try:
            copies = dict(zip(files, quick_copies(files, mesh_points=mesh_points), strict=True))
        except FileNotFoundError as error:
            raise self.missing(f"{error.filename} is missing") from error
        self.readers = [
            partial(read_points, copies[source]) if isinstance(source, Path) else source
            for _, _, source in self.shapes
        ]
        self.transforms = [TRANSFORMS.build(config) for config in pipeline]

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        """List a published split."""
        raise NotImplementedError

    def missing(self, cause: str) -> InputError:
        """Make the error for data that is absent or laid out in another way."""
        return InputError(
            f"Cannot read {type(self).__name__} from {self.root}: {cause}.\n{self.HELP}\n"
            "Name the folder with --data-root."
        )

    def read_lines(self, path: Path) -> list[str]:
        """Return the non-blank lines of a listing file."""
        if not path.is_file():
            raise self.missing(f"{path} is missing")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return [line.strip() for line in lines if line.strip()]

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> dict[str, Any]:
        shape = self.shapes[index]
        results = {"points": normalize(self.readers[index]()) @ TO_Y_UP[self.up_axis]}
        for transform in self.transforms:
            results = transform(results)
        sample = ShapeSample(
            metainfo={"sample_idx": index, "name": shape.name}, gt_label=shape.label
        )
        points = torch.from_numpy(np.ascontiguousarray(results["points"], np.float32))
        return {"inputs": {"points": points}, "data_samples": sample}


def _select(
    shapes: list[Shape], split: Split, val_fraction: float, per_class: int | None
) -> list[Shape]:
    """Cut by a hash of the names, so that no seed, listing order or library version matters."""
    by_class = defaultdict(list)
    for shape in sorted(shapes, key=lambda shape: hashlib.sha256(shape.name.encode()).digest()):
        by_class[shape.label].append(shape)
    kept = []
    for members in by_class.values():
        held_out = min(max(round(val_fraction * len(members)), val_fraction > 0), len(members) - 1)
        part = {"val": members[:held_out], "train": members[held_out:]}.get(split, members)
        kept += part[:per_class]
    return sorted(kept, key=lambda shape: (shape.label, shape.name))
