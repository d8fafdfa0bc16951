"""Listings of shapes, and the cutting of splits and subsets from them."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.structures.geometry import UpAxis

Split = Literal["train", "val", "trainval", "test"]
SPLITS = ("train", "val", "trainval", "test")


class Shape(NamedTuple):
    """A shape's name, its class index, and its file or a function that gives its points."""

    name: str
    label: int
    source: Path | Callable[[], np.ndarray]


class Listing(NamedTuple):
    """A data set's test shapes, or all its other shapes.

    Attributes:
        shapes: In any order.
        classes: Every class name, by index.
        up_axis: The axis that points up in the files.
        val_names: The published validation split, if there is one.
    """

    shapes: list[Shape]
    classes: Sequence[str]
    up_axis: UpAxis
    val_names: Collection[str] = frozenset()


def name_seed(name: str) -> int:
    """Derive a 32-bit seed that depends on a shape's name alone."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:4])


def cut_split(
    listing: Listing,
    split: Split,
    val_fraction: float,
    per_class: int | None = None,
    fraction: float = 1.0,
) -> list[Shape]:
    """Cut by a hash of the names, so that no seed, listing order or library version matters."""
    by_class = defaultdict(list)
    for shape in sorted(listing.shapes, key=lambda shape: (name_seed(shape.name), shape.name)):
        by_class[shape.label].append(shape)
    kept = []
    for members in by_class.values():
        if split in ("train", "val"):
            count = min(max(round(val_fraction * len(members)), val_fraction > 0), len(members) - 1)
            held_out = listing.val_names or {shape.name for shape in members[:count]}
            members = [shape for shape in members if (shape.name in held_out) == (split == "val")]
        kept += members[: math.ceil(fraction * len(members))][:per_class]
    return sorted(kept, key=lambda shape: (shape.label, shape.name))


def repeat_rare(shapes: list[Shape], least: int) -> list[Shape]:
    """Repeat each class of `shapes`, which are sorted by class, until it has `least` members."""
    classes = (list(members) for _, members in groupby(shapes, key=lambda shape: shape.label))
    return [shape for c in classes for shape in islice(cycle(c), max(least, len(c)))]


def keep_named(listing: Listing, names: Collection[str]) -> Listing:
    """Keep the shapes called `names`, and number the classes that remain from 0."""
    wanted = set(names)
    shapes = [shape for shape in listing.shapes if shape.name in wanted]
    if absent := wanted - {shape.name for shape in shapes}:
        raise InputError(f"The split has no shape named '{min(absent)}'.")
    labels = sorted({shape.label for shape in shapes})
    return listing._replace(
        shapes=[shape._replace(label=labels.index(shape.label)) for shape in shapes],
        classes=[listing.classes[label] for label in labels],
    )
