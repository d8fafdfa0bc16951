"""A file's labels for its points, vertices or faces, when their names are not known beforehand."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mv3dmae.errors import InputError

from .geometry import Geometry, Request
from .labels import UNLABELLED, find_beside, label_words
from .points import read_geometry

MAX_LABELS = 256
MAX_HEADER_LINES = 3
NO_LABEL = ("-1", "nan", "")


class OwnLabels(NamedTuple):
    """What a labelled file holds.

    Attributes:
        geometry: Its points or vertices, and any faces.
        names: The labels that occur in it.
        labels: Indices of `names`, or -1: one for each row, or with `per_face` for each triangle.
    """

    geometry: Geometry
    names: list[str]
    labels: np.ndarray
    per_face: bool


def has_labels(path: Path, columns: Sequence[str] = ()) -> bool:
    """Say whether a file has any. One that cannot be read may, and fails when they are wanted."""
    if find_beside(path, ".labels"):
        return True
    try:
        found = read_geometry(path, Request(columns=tuple(columns), labels=True))
    except InputError:
        return True
    return found.labels is not None or found.face_labels is not None


def read_own_labels(path: Path, columns: Sequence[str] = ()) -> OwnLabels:
    """Read the `.labels` file beside a shape, or else its own column of labels."""
    found = read_geometry(path, Request(columns=tuple(columns), labels=True))
    polygons = np.arange(len(found.faces)) if found.polygons is None else found.polygons
    counts = [len(found.rows), *([int(polygons.max()) + 1] if len(polygons) else [])]
    source = find_beside(path, ".labels") or path
    if source != path:
        values = _without_header(label_words(source), counts, source)
        per_face = len(values) != counts[0]
    elif found.labels is not None:
        values, per_face = found.labels, False
    elif found.face_labels is not None:
        values, per_face = found.face_labels, True
    else:
        name = path.with_suffix(".labels").name
        raise InputError(f"{path}: has no {name} beside it, and no column named label.")
    if not per_face and len(values) != counts[0]:
        raise InputError(f"{source}: has {len(values)} labels for {counts[0]} points.")

    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > MAX_LABELS:
        raise InputError(f"{source}: has {len(distinct)} different labels; at most {MAX_LABELS}.")
    spelt = [_spelling(str(value)) for value in distinct.tolist()]
    names = [name for name in dict.fromkeys(spelt) if name.lower() not in NO_LABEL]
    labels = np.array([names.index(s) if s in names else UNLABELLED for s in spelt], np.int16)[
        codes
    ]
    return OwnLabels(found, names, labels[polygons] if per_face else labels, per_face)


def _without_header(words: list[str], counts: list[int], source: Path) -> np.ndarray:
    """Drop a title and a header, which are known by not recurring as labels."""
    for surplus in range(MAX_HEADER_LINES + 1):
        head, rest = words[:surplus], words[surplus:]
        if len(rest) in counts and not any(word in rest or _is_number(word) for word in head):
            return np.array(rest, np.dtypes.StringDType())
    wanted = " or ".join(
        f"{n} {kind}" for n, kind in zip(counts, ("points", "faces"), strict=False)
    )
    raise InputError(f"{source}: has {len(words)} labels for {wanted}.")


def _spelling(word: str) -> str:
    """Make one name of 3, 3.0 and 3.000e+00."""
    word = word.strip().replace("\N{MINUS SIGN}", "-")
    return f"{float(word) + 0:.15g}" if _is_number(word) else word


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word
