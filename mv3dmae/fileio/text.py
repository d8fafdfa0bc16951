"""Point clouds written as text, one point per row."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError

from .columns import Extra, check_table_shape, extra_columns

PTS_COLUMNS = ["x", "y", "z", "intensity", "r", "g", "b"]

_COMMENT = re.compile(r"#(?!N/A).*|//.*|^\s*%.*")
_COUNT = re.compile(r"[\s\"]*([1-9]\d*)[\s\",;]*")
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "null"})
_AXIS_NAMES = (
    re.compile(r"(.*[ _.:])?(x|easting)([ _.].*)?|points[:_]0"),
    re.compile(r"(.*[ _.:])?(y|northing)([ _.].*)?|points[:_]1"),
    re.compile(r"(.*[ _.:])?(z|elevation|height)([ _.].*)?|points[:_]2"),
)


def read_text(path: Path, extra: Extra | None = None) -> np.ndarray:
    """Return the (N, 3) coordinates in a text table and any `extra`, with NaN for missing values.

    The coordinates are the columns that a header calls x, y and z, or else the first three.
    """
    # Numbers are ASCII, so the encoding of titles and comments does not matter.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("binary or UTF-16 content; save the file as UTF-8 text")
    lines = text.split("\n")
    start, names, count = _read_preamble(lines)
    first = _COMMENT.sub("", lines[start])
    delimiter = _delimiter(first)
    cells = _split(first, delimiter)

    columns = _axis_columns(names)
    labelled = len(_trim(cells)) <= len(names) <= len(cells)
    if columns is None and labelled and any(_find(axis, names) for axis in _AXIS_NAMES[:2]):
        raise InputError(f"the header {names} does not name one column each for x, y and z")
    if columns not in (None, [0, 1, 2]) and not labelled:
        raise InputError(f"the header has {len(names)} columns, line {start + 1} has {len(cells)}")
    if len(cells) < 3:
        raise InputError(f"line {start + 1} has {len(cells)} columns, but x, y and z need 3")

    numbered = ",".join(map(str, range(len(cells))))
    if not names and first == numbered and "." in "".join(lines[start + 1 : start + 2]):
        raise InputError(f"{first!r} could be a point or pandas' header; start the file with x,y,z")

    known = names if columns and labelled else []
    if not known and path.suffix.lower() == ".pts" and len(_trim(cells)) == len(PTS_COLUMNS):
        known = PTS_COLUMNS
    picked = [*(columns or [0, 1, 2]), *extra_columns(extra, known, len(_trim(cells)))]
    try:
        table = np.loadtxt(lines[start:], delimiter=delimiter, comments=None, ndmin=2)
        points = table[:, picked]
    except ValueError:
        points = _parse_rows(lines, start, delimiter, picked, count)
    if len(points) < count:
        raise InputError(f"truncated: found {len(points)} of {count} points")

    if not (columns and labelled) and len(_trim(cells)) > 3:
        check_table_shape((len(points), len(cells)))
        fix = "add a header that names every column, such as x,y,z,r,g,b"
        if delimiter == "," and "." not in first and not (np.nan_to_num(points) % 1).any():
            raise InputError(
                f"line {start + 1}: the commas in {first[:60]!r} could be separators or decimal "
                f"commas; use decimal points, or {fix}"
            )
        if len(points) > 2 and points[0, 0] in (0, 1) and (np.diff(points[:, 0]) == 1).all():
            raise InputError(f"the first column could be x or a row number; {fix}")
    return points


def _read_preamble(lines: list[str]) -> tuple[int, list[str], int]:
    """Return the first data row's index, the column names and the announced number of points."""
    names: list[str] = []
    count = 0
    for index, line in enumerate(lines):
        content = _COMMENT.sub("", line)
        if match := _COUNT.fullmatch(content):
            count = int(match[1])
            continue
        cells = _split(content, _delimiter(content))
        # Two numbers are enough, so that a damaged first row is reported, not taken for a title.
        if _numbers(cells if _axis_columns(names) else cells[:3]) >= 2:
            return index, names, count
        # A header can be a comment: numpy writes "# x y z" and CloudCompare "//X,Y,Z".
        header = _UNIT.sub("", line.lstrip("#/% ").lower()).removeprefix("columns:")
        found = _split(header, next((mark for mark in ";\t," if mark in header), None))
        if _axis_columns(found) or (any(cells) and not _axis_columns(names)):
            names = found
    raise InputError("found no rows of x, y and z numbers")


def _axis_columns(names: list[str]) -> list[int] | None:
    """Return the positions of x, y and z among column names, if each has exactly one."""
    found = [_find(axis, names) for axis in _AXIS_NAMES]
    columns = [matches[0] for matches in found if len(matches) == 1]
    return columns if len(set(columns)) == 3 else None


def _find(axis: re.Pattern[str], names: list[str]) -> list[int]:
    """Return the columns named after an axis; "x" wins over longer names such as "normal_x"."""
    matches = [index for index, name in enumerate(names) if axis.fullmatch(name)]
    return [index for index in matches if len(names[index]) == 1] or matches


def _delimiter(line: str) -> str | None:
    """Return the separator of a data row, or None for any run of whitespace."""
    if ";" in line.rstrip("; \t"):
        return ";"
    if line.strip().count("\t") >= 2 and not re.search(r"^\t|[,\t]\t", line.rstrip()):
        return "\t"
    if "," in line and _numbers(_split(line, ",")) >= _numbers(line.split()):
        return ","
    return None


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.replace('"', "").split()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _trim(cells: list[str]) -> list[str]:
    """Drop the empty cells that trailing separators leave."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _numbers(cells: list[str]) -> int:
    return sum(_number(cell) is not None or bool(_THOUSANDS.fullmatch(cell)) for cell in cells)


def _parse_rows(
    lines: list[str], start: int, delimiter: str | None, columns: list[int], count: int
) -> np.ndarray:
    """Return the `columns` (N, C) of rows that numpy refused, or name the line at fault."""
    values: list[float] = []
    width = 0
    doubtful, decimal_comma, decimal_point = "", False, False
    for number, line in enumerate(lines[start:], start + 1):
        line = _COMMENT.sub("", line)
        if not line.strip(' \t,;"'):
            continue
        if count and (match := _COUNT.fullmatch(line)):  # A PTS file has a count for each scan.
            count += int(match[1])
            continue
        cells = _split(line, delimiter)
        width = width or len(cells)
        if len(cells) != width:
            raise InputError(
                f"line {number} has {len(cells)} columns, but line {start + 1} has {width}: "
                "a truncated row, stray text, or commas inside numbers"
            )
        for cell in (cells[column] for column in columns):
            value = math.nan if cell.lower() in _MISSING else _number(cell)
            if value is None:
                raise InputError(f"line {number}: {cell[:40]!r} is not a plain number like 1234.5")
            values.append(value)
            decimal_point |= "." in cell
            if "," in cell:
                decimal_comma |= not _THOUSANDS.fullmatch(cell)
                doubtful = doubtful or f"line {number}: the comma in {cell!r}"
    if doubtful and (decimal_point or not decimal_comma):
        raise InputError(f"{doubtful} could mark decimals or thousands; write numbers like 1234.5")
    table = np.array(values).reshape(-1, len(columns))
    if len(table) < count:
        raise InputError(f"truncated: found {len(table)} of {count} points")
    return table
