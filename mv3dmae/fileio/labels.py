"""A user's point labels and boxes, from files beside their clouds or from a column."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError, suggest

from .boxes import box_rows
from .text import COMMENT

UNLABELLED = -1


def find_beside(cloud: Path, suffix: str) -> Path | None:
    """Find the file that labels a cloud; its suffix may be in upper case."""
    paths = (cloud.with_suffix(suffix), cloud.with_suffix(suffix.upper()))
    return next((path for path in paths if path.is_file()), None)


def beside(cloud: Path, suffix: str) -> Path:
    if not (path := find_beside(cloud, suffix)):
        raise InputError(f"{cloud}: has no {cloud.with_suffix(suffix).name} beside it.")
    return path


def point_labels(
    cloud: Path, column: np.ndarray | None, classes: Sequence[str], count: int
) -> np.ndarray:
    """Return (count,) labels from the `.labels` file beside a cloud, or else from its `column`."""
    if path := find_beside(cloud, ".labels"):
        return read_point_labels(path, classes, count)
    if column is None:
        name = cloud.with_suffix(".labels").name
        raise InputError(f"{cloud}: has no {name} beside it, and no column named label.")
    return _class_indices(column, classes, count, cloud)


def read_point_labels(path: Path, classes: Sequence[str], count: int) -> np.ndarray:
    """Read (count,) labels, one a line: a class's name, its index, or -1 for none."""
    words = label_words(path, classes)
    surplus = len(words) - count
    if surplus > 0 and all(_class_index(word, classes) is None for word in words[:surplus]):
        del words[:surplus]  # A title and a header.
    return _class_indices(np.array(words, object), classes, count, path)


def label_words(path: Path, classes: Sequence[str] = ()) -> list[str]:
    """Return a file's lines, less the blank ones and the comments that name no class."""
    lines = (line.strip().strip(' \t,;"') for line in _lines(path))
    return [word for word in lines if word and (word in classes or not COMMENT.match(word))]


def read_boxes(path: Path, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Read boxes (K, 7) and labels (K,) from rows of `BOX_COLUMNS`; there may be none."""
    lines, boxes, labels = _lines(path), [], []
    try:
        for number, name, box in box_rows(lines, lambda w: _class_index(w, classes) is not None):
            if (label := _class_index(name, classes)) in (None, UNLABELLED):
                raise InputError(f"line {number}: no class '{name[:40]}'. {suggest(name, classes)}")
            boxes.append(box)
            labels.append(label)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    return np.reshape(boxes, (-1, 7)), np.array(labels, np.int64)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text.") from error


def _class_index(word: str, classes: Sequence[str]) -> int | None:
    """Return the label that a class's name or number stands for, if any."""
    if word in classes:
        return classes.index(word)
    *names, plain = (unicodedata.normalize("NFKC", name).lower() for name in (*classes, word))
    if plain in names:
        return names.index(plain)
    try:
        number = float(plain.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return int(number) if number in range(UNLABELLED, len(classes)) else None


def _class_indices(
    values: np.ndarray, classes: Sequence[str], count: int, source: Path
) -> np.ndarray:
    if len(values) != count:
        raise InputError(f"{source}: has {len(values)} labels for {count} points.")
    listed, known = values.tolist(), {}
    for value in dict.fromkeys(listed):
        word = f"{value:.15g}" if isinstance(value, float) else str(value)
        known[value] = _class_index(word, classes)
        if known[value] is None:
            raise InputError(f"{source}: no class '{word[:40]}'. {suggest(word, classes)}")
    return np.array([known[value] for value in listed], np.int64)
