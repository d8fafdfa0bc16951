"""A user's point labels and boxes, in files beside their clouds."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError, suggest

UNLABELLED = -1
BOX_COLUMNS = ("class", "x", "y", "z", "length", "width", "height", "yaw")


def beside(cloud: Path, suffix: str) -> Path:
    """Find the file that labels a cloud; its suffix may be in upper case."""
    for path in (cloud.with_suffix(suffix), cloud.with_suffix(suffix.upper())):
        if path.is_file():
            return path
    raise InputError(f"{cloud}: has no {cloud.with_suffix(suffix).name} beside it.")


def read_point_labels(path: Path, classes: Sequence[str], count: int) -> np.ndarray:
    """Read (count,) labels, one a line: a class's name, its index, or -1 for none."""
    words = [word for line in _text(path).splitlines() if (word := line.strip(' \t,;"'))]
    known = {word: _class_index(word, classes) for word in set(words)}
    if words and known[words[0]] is None and len(words) == count + 1:
        del words[0]  # A header.
    if len(words) != count:
        raise InputError(f"{path}: has {len(words)} labels for {count} points.")
    if unknown := next((word for word in words if known[word] is None), None):
        raise InputError(f"{path}: no class '{unknown[:40]}'. {suggest(unknown, classes)}")
    return np.array([known[word] for word in words], np.int64)


def read_boxes(path: Path, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Read boxes (K, 7) and labels (K,) from rows of `BOX_COLUMNS`; there may be none."""
    boxes: list[list[float]] = []
    labels, order = [], list(range(len(BOX_COLUMNS)))
    for number, cells in _rows(path):
        names = [cell.lower() for cell in cells]
        if sorted(names) == sorted(BOX_COLUMNS):
            order = [names.index(name) for name in BOX_COLUMNS]
            continue
        if not boxes and _class_index(cells[0], classes) is None and len(cells) < 4:
            continue  # A title.
        try:
            name, *values = (cells[column] for column in order)
            box = [float(value.replace(",", ".")) for value in values]
        except (IndexError, ValueError):
            box = []
        where = f"{path}, line {number}"
        if len(cells) != len(order) or not box or not np.isfinite(box).all() or min(box[3:6]) <= 0:
            raise InputError(f"{where}: expected {' '.join(BOX_COLUMNS)}, with sizes above 0.")
        if abs(box[6]) > 2 * np.pi + 0.01:
            raise InputError(f"{where}: a yaw of {box[6]:g} looks like degrees; give radians.")
        if (label := _class_index(name, classes)) in (None, UNLABELLED):
            raise InputError(f"{where}: no class '{name}'. {suggest(name, classes)}")
        boxes.append(box)
        labels.append(label)
    return np.reshape(boxes, (-1, 7)), np.array(labels, np.int64)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text.") from error


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(_text(path).splitlines(), 1):
        delimiter = next((mark for mark in ";\t," if mark in line), " ")
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if not line.startswith("#") and (cells := [c.strip() for c in row if c.strip()]):
            yield number, cells


def _class_index(word: str, classes: Sequence[str]) -> int | None:
    names = [name.lower() for name in classes]
    if word.lower() in names:
        return names.index(word.lower())
    try:
        number = float(word)
    except ValueError:
        return None
    return int(number) if number in range(UNLABELLED, len(classes)) else None
