"""Which files of an index have changed, moved or gone."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mv3dmae.fileio.cache import file_stamp
from mv3dmae.fileio.vector_store import VectorStore

# The most by which two features of one file differ, between batches or floating-point precisions.
ROUNDING = 0.03


class Changes(NamedTuple):
    """How many files an update embedded, found unchanged, and removed."""

    embedded: int
    unchanged: int
    removed: int


def stamp_of(path: Path) -> str:
    try:
        return file_stamp(path)
    except OSError:
        return ""  # Reading it will name the cause.


def departed(
    store: VectorStore, folder: Path, listed: Collection[Path], new: Collection[Path], prune: bool
) -> list[Path]:
    """Pick, of the indexed files that are not `listed` below `folder`, those to forget.

    A missing file of another folder goes only with `prune`, or if it is among the `new` ones.
    """
    unseen = store.stamps().keys() - set(listed)
    inside = {path for path in unseen if path.is_relative_to(folder)}
    closed = {path for path in listed if path.is_dir()} if inside else set()
    gone = [path for path in inside if closed.isdisjoint(path.parents)]
    places = {path.relative_to(folder).parts: path for path in new}
    for path in unseen - inside:
        twins = filter(None, (places.get(path.parts[i:]) for i in range(len(path.parts))))
        moved = (_look_alike(store.vector(path), store.vector(twin)) for twin in twins)
        if not os.path.lexists(path) and (prune or any(moved)):
            gone.append(path)
    return gone


def _look_alike(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.linalg.norm(a - b) < ROUNDING * np.linalg.norm(a))
