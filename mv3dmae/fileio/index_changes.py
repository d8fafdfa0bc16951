"""Which files of an index have changed, moved or gone."""

import logging
import os
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .cache import digest, stamp_of
from .columns import column_names
from .folders import is_broken_link
from .vector_store import VectorStore

logger = logging.getLogger(__name__)

# The most by which two features of one file differ, between batches or floating-point precisions.
ROUNDING = 0.03
# In an index with sizes, a stamp ends in this and a unit.
UNIT_MARK = "@"


class Changes(NamedTuple):
    """How many files an update embedded, found unchanged, and removed."""

    embedded: int
    unchanged: int
    removed: int


def stamp_of_options(reading: Mapping[str, Any]) -> str:
    """Return what follows a file's stamp if it is read in any but the usual way."""
    columns, clean = column_names(reading.get("columns")), reading.get("clean", True)
    return f"+{digest(columns, clean)}" if columns or not clean else ""


def is_current(stored: str, wanted: str | None) -> bool:
    """Compare two stamps; a `wanted` one without options accepts any that are stored."""
    stored = stored.partition(UNIT_MARK)[0]
    return wanted in (stored, stored.partition("+")[0])


def axes_if_current(store: VectorStore, folder: Path, files: Collection[Path]) -> set[str]:
    """Return the up axes of a folder's `files` if an update would change nothing, else none."""
    known = {path: read for path, read in store.stamps().items() if path.is_relative_to(folder)}
    same = known.keys() == set(files) and all(is_current(known[p][0], stamp_of(p)) for p in files)
    return {axis for _, axis in known.values()} if same else set()


def unit_in(stamp: str) -> Any:
    """Return the unit that a file was read in, unless it stated its own; None if not recorded."""
    return stamp.partition(UNIT_MARK)[2] or None


def departed(
    store: VectorStore, folder: Path, unseen: Collection[Path], new: Collection[Path], prune: bool
) -> list[Path]:
    """Pick, of the indexed files that an update of `folder` could not confirm, those to forget.

    One that is missing from another folder, or from behind a link to an unplugged disk, goes only
    with `prune`, or if it is among the `new` ones.
    """
    is_unplugged = cache(_is_unplugged)
    places = {path.relative_to(folder).parts: path for path in new}
    gone, unplugged = [], []
    for path in unseen:
        inside = path.is_relative_to(folder)
        if inside and not any(map(is_unplugged, (path, *path.parents))):
            gone.append(path)
            continue
        twins = filter(None, (places.get(path.parts[i:]) for i in range(len(path.parts))))
        moved = (_look_alike(store.vector(path), store.vector(twin)) for twin in twins)
        if not os.access(path, os.F_OK) and (prune or any(moved)):
            gone.append(path)
        elif inside:
            unplugged.append(path)
    if unplugged:
        message = "Keeping %d files behind a link whose disk may be unplugged, as %s. %s"
        logger.warning(message, len(unplugged), min(unplugged), "--prune forgets them.")
    return gone


def _is_unplugged(path: Path) -> bool:
    """Say whether a link leads nowhere, or to an empty folder such as a bare mount point."""
    if is_broken_link(path):
        return True
    try:
        return path.is_symlink() and path.is_dir() and not any(path.iterdir())
    except OSError:
        return True


def _look_alike(a: np.ndarray | None, b: np.ndarray | None) -> bool:
    if a is None or b is None:  # Another run has removed it.
        return False
    return bool(np.linalg.norm(a - b) < ROUNDING * np.linalg.norm(a))
