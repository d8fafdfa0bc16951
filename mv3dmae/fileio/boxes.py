"""The rows of a `.boxes` file."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from mv3dmae.errors import InputError

from .text import COMMENT, parse_number

IsClass = Callable[[str], bool]
# Which of `BOX_COLUMNS` each column is, if any.
Header = Sequence[str | None]
BOX_COLUMNS = ("class", "x", "y", "z", "length", "width", "height", "yaw")
_OTHER_NAMES = {
    "class": "label name category type classname",
    **{axis: f"c{axis} center{axis} centre{axis} {axis}center {axis}centre" for axis in "xyz"},
    "length": "l dx sizex xsize",
    "width": "w dy sizey ysize",
    "height": "h dz sizez zsize",
    "yaw": "heading angle rz rotation theta",
}
_COLUMN_OF = {word: name for name, words in _OTHER_NAMES.items() for word in (name, *words.split())}
_UNIT = re.compile(r"\s*[(\[](.*?)[)\]]")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_EXPECTED = f"expected {' '.join(BOX_COLUMNS)}"


def box_rows(lines: Iterable[str], is_class: IsClass) -> Iterator[tuple[int, str, list[float]]]:
    """Yield the line number, the class and the seven numbers of each box.

    Any other line is an error, but for comments, a header, and a title above a header or a box.
    """
    names: Header = BOX_COLUMNS
    started, title = False, 0
    for number, line in enumerate(lines, 1):
        try:
            cells = _split(line)
            if header := _header(line):
                names = header
            elif not any(cells) or COMMENT.match(line.lstrip(' \t"')):
                continue
            elif not started and _may_be_title(line, cells, is_class):
                title = title or number
                continue
            else:
                yield number, *_box(cells, names)
            started = True
        except (InputError, csv.Error) as error:
            raise InputError(f"line {number}: {error}") from None
    if title and not started:
        raise InputError(f"line {title}: {_EXPECTED}.")


def _split(line: str) -> list[str]:
    line = line.strip().replace("\N{NO-BREAK SPACE}", " ")
    delimiter = next((mark for mark in ";|\t," if mark in line), " ")
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _header(line: str) -> Header | None:
    """Return the columns, if this is a header; numpy writes it as a comment."""
    text = _UNIT.sub("", line.lower().lstrip(" \t#/"))
    for words in (_split(text), re.findall(r"\w+", text)):
        names = [_COLUMN_OF.get(re.sub(r"[ _-]", "", word)) for word in words]
        known = [name for name in names if name]
        if sorted(known) == sorted(BOX_COLUMNS):
            if any(unit.startswith(("deg", "°")) for unit in _UNIT.findall(line.lower())):
                raise InputError("the header says degrees; give radians.")
            return names
    # Passing over a header would leave its columns in the wrong order.
    starts_like_one = names[:1] == ["class"]
    is_like_header = len(names) == len(BOX_COLUMNS) and (len(known) >= 3 or starts_like_one)
    if (
        is_like_header
        or (starts_like_one and names[-1] == "yaw")
        or len(set(known)) >= len(BOX_COLUMNS) - 1
    ):
        raise InputError(f"{_EXPECTED} in the header, in any order.")
    return None


def _may_be_title(line: str, cells: list[str], is_class: IsClass) -> bool:
    """A title is no damaged box: it names no class, and has fewer numbers than a box.

    Nor is it a header in other words, which has a cell for each column.
    """
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    has_numbers = numbers > 2 or (numbers, len(cells)) == (2, 3)
    is_like_box = has_numbers or len(_NUMBER.findall(line)) >= len(BOX_COLUMNS) - 1
    is_like_header = len(cells) == len(BOX_COLUMNS) and all(cells)
    return not (is_like_box or is_like_header) and not is_class(next(filter(None, cells)))


def _box(cells: list[str], names: Header) -> tuple[str, list[float]]:
    if len(cells) != len(names):  # Words of a comment, or separators that only pad.
        cells, names = [cell for cell in cells if cell], [name for name in names if name]
    if len(cells) != len(names):
        raise InputError(f"{_EXPECTED}, but found {len(cells)} columns.")
    row = dict(zip(names, cells, strict=True))
    box = [_number(row[name], name) for name in BOX_COLUMNS[1:]]
    if min(box[3:6]) <= 0:
        raise InputError(f"{_EXPECTED}, with sizes above 0.")
    if abs(box[6]) > 2 * math.pi + 0.01:
        raise InputError(f"a yaw of {box[6]:g} looks like degrees; give radians.")
    return row["class"], box


def _number(cell: str, name: str) -> float:
    value = parse_number(cell)
    if value is None or not math.isfinite(value):
        raise InputError(f"the {name} {cell[:40]!r} is not a plain number like 1234.5.")
    return value
