"""Point clouds written as text, one point per row."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError

from .columns import (
    NAME_THEM,
    are_whole,
    check_table_shape,
    check_width,
    extra_names,
    from_array,
    from_fields,
    label_name,
    lacks,
)
from .formats.ragged import WINDOWS_NAN
from .geometry import Geometry, Request
from .limits import check_points

PTS_COLUMNS = ["x", "y", "z", "intensity", "r", "g", "b"]
# Fewer whole coordinates than this may rise from row to row by chance.
MANY_ROWS = 10
SAMPLE_ROWS = 1000

# A spreadsheet's errors, "part#2" and "1.#INF" look like comments, but stand in rows of data.
COMMENT = re.compile(r"(?<!\S)(?:#(?!N/A|NAME\?|[A-Z/0]+!)|//).*|#\s.*|^\s*%.*")
_COUNT = re.compile(r"[\s\"]*([1-9]\d*)[\s\",;]*")
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "null"})
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_LENGTH = f"({'|'.join(METRES)})"
# The names of each axis, the surest first: "x" wins over "normal_x", and "northing" over "n".
_AXIS_NAMES = [
    (
        f"{axis}(_{_LENGTH})?",
        rf"(.*[ _.:])?({axis}|{words})([ _.].*)?|points(_m_xyz)?[:_]{index}",
        rf"((p|pos|position|point|coord){axis}|{short})\.?(_{_LENGTH})?",
    )
    for index, (axis, words, short) in enumerate(
        [
            ("x", "easting", "e|east"),
            ("y", "northing", "n|north"),
            ("z", "elevation|height", "h|elev|up|alt|altitude"),
        ]
    )
]
_DEGREES = re.compile(r"(lat|latitude|lon|long|longitude)([ _.].*)?")
# What R, MATLAB and spreadsheets call columns that have no name.
_PLACEHOLDER = re.compile(r"(v|var|col|column|field)?[ _]?\d*")


def read_text(path: Path, request: Request) -> Geometry:
    """Read a text table, with NaN for missing values.

    The coordinates are the columns that the request or a header calls x, y and z, or else the
    first three.
    """
    # Numbers are ASCII, so the encoding of titles and comments does not matter.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("binary or UTF-16 content; save the file as UTF-8 text")
    lines = text.split("\n")
    del text
    start, header, count = _read_preamble(lines, named=bool(request.columns))
    cloud = _read_table(_Table(lines, start, count), header, path, request)
    return replace(cloud, metres_per_unit=_stated_unit(header))


def _read_table(table: "_Table", header: list[str], path: Path, request: Request) -> Geometry:
    if not header and table.starts_like_pandas():
        raise InputError(
            f"{table.first!r} could be a point or pandas' header; start the file with x,y,z"
        )
    if request.columns:
        if not table.width <= len(request.columns) <= len(table.cells):
            check_width(request.columns, table.width)
        return _read_named(table, list(request.columns), request)
    if names := _header_names(header, table):
        return _read_named(table, names, request)

    if path.suffix.lower() == ".pts" and table.width == len(PTS_COLUMNS):
        cloud = _read_named(table, PTS_COLUMNS, request)
    else:
        check_table_shape(
            (len(table.lines) - table.start - (not table.lines[-1]), max(table.width, 3))
        )
        further = range(3, table.width if request.extra or request.fields else 3)
        numeric = [
            i for i in further if table.width == 6 or parse_number(table.cells[i]) is not None
        ]
        cloud = from_array(table.numbers([0, 1, 2, *numeric]), request)
    if table.width > 3:
        _check_first_three(cloud.rows[:, :3], table)
    return cloud


class _Table:
    """The rows of a file from line `start`, of which it announces at least `count`."""

    def __init__(self, lines: list[str], start: int, count: int) -> None:
        self.lines, self.start, self.count = lines, start, count
        self.first = COMMENT.sub("", lines[start])
        self.delimiter = _delimiter(self.first)
        self.cells = _split(self.first, self.delimiter)
        self.width = len(_trim(self.cells))

    def starts_like_pandas(self) -> bool:
        numbered = ",".join(map(str, range(len(self.cells))))
        return self.first == numbered and "." in "".join(self.lines[self.start + 1 :][:1])

    def is_like_coordinate(self, column: int) -> bool:
        """Colours, normals, labels and most intensities are whole, or else within 1 of zero."""
        if column >= self.width:
            return False
        sample = self.lines[self.start :: len(self.lines) // SAMPLE_ROWS + 1]
        rows = (_split(line, self.delimiter)[column : column + 1] for line in sample)
        values = np.array([parse_number(cell) for row in rows for cell in row], float)
        values = values[np.isfinite(values)]
        return not are_whole(values) and np.abs(values).max() > 1

    def numbers(self, columns: list[int]) -> np.ndarray:
        """Return some `columns` (N, C)."""
        try:
            rows = self.lines[self.start :]
            table = np.loadtxt(rows, delimiter=self.delimiter, comments=None, ndmin=2)[:, columns]
        except ValueError:
            return _parse_cells(self.rows(), columns)
        _check_count(len(table), self.count)
        return table

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the cells of each line of data, or name the line at fault."""
        found, count = 0, self.count
        for number, line in enumerate(self.lines[self.start :], self.start + 1):
            line = COMMENT.sub("", line)
            if not line.strip(' \t,;"'):
                continue
            if count and (match := _COUNT.fullmatch(line)):  # A PTS file counts each scan.
                count += int(match[1])
                continue
            cells = _split(line, self.delimiter)
            if len(cells) != len(self.cells):
                raise InputError(
                    f"line {number} has {len(cells)} columns, but line {self.start + 1} has "
                    f"{len(self.cells)}: a truncated row, stray text, or commas inside numbers"
                )
            found += 1
            yield number, cells
        _check_count(found, count)


def _check_count(found: int, count: int) -> None:
    check_points(found)
    if found < count:
        raise InputError(f"truncated: found {found} of {count} points")


def _header_names(header: list[str], table: _Table) -> list[str]:
    """Return a header's names, with the axes as x, y and z, if it describes every column."""
    axes, line, found = _axis_columns(header), table.start + 1, len(table.cells)
    is_complete = table.width <= len(header) <= found
    if axes is None and is_complete:
        if sum(bool(_DEGREES.fullmatch(name)) for name in header) > 1:
            raise InputError("x and y are longitude and latitude; project it to metres first")
        has_more = sum(not _PLACEHOLDER.fullmatch(name) for name in header) > 3
        # Not by the short names, which a title such as "North wing scan" may hold.
        if has_more or any(_find(axis[:2], header) for axis in _AXIS_NAMES[:2]):
            raise InputError(
                f"the header {header} does not name one column each for x, y and z; {NAME_THEM}"
            )
    if axes not in (None, [0, 1, 2]) and not is_complete:
        raise InputError(f"the header has {len(header)} columns, line {line} has {found}")
    if found < 3:
        raise InputError(f"line {line} has {found} columns, but x, y and z need 3")
    if not (axes and is_complete):
        return []
    return ["xyz"[axes.index(i)] if i in axes else name for i, name in enumerate(header)]


def _stated_unit(header: list[str]) -> float | None:
    """Return the metres in the unit that a header gives its axes, as in "X (mm)"."""
    units = {header[axis].rpartition("_")[2] for axis in _axis_columns(header) or ()} & set(METRES)
    if len(units) > 1:
        raise InputError(
            f"the header mixes {' and '.join(sorted(units))}; give x, y and z one unit"
        )
    return METRES[units.pop()] if units else None


def _read_named(table: _Table, names: list[str], request: Request) -> Geometry:
    wanted = [*"xyz", *extra_names(request.extra, names)]
    if request.extra and len(wanted) == 3 and not request.optional:
        raise lacks(request.extra, names)
    values = table.numbers([names.index(name) for name in wanted])
    fields = dict(zip(wanted, values.T, strict=True))
    if request.fields:
        for column, name in enumerate(names):
            with suppress(InputError):  # A column of words, which no PLY file can hold.
                fields[name] = fields[name] if name in wanted else table.numbers([column])[:, 0]
    if request.labels and (label := label_name(names)):
        column = names.index(label)
        fields[label] = np.array([cells[column] for _, cells in table.rows()])
    return from_fields(fields, request)


def _check_first_three(points: np.ndarray, table: _Table) -> None:
    """Raise if the first three of more unnamed columns may not be the coordinates."""
    fix = "add a header that names every column, such as x,y,z,r,g,b, or give --columns"
    points = points[np.isfinite(points).all(1)]
    if table.delimiter == "," and "." not in table.first and are_whole(points):
        raise InputError(
            f"line {table.start + 1}: the commas in {table.first[:60]!r} could be separators or "
            f"decimal commas; use decimal points, or {fix}"
        )
    first, steps = points[:, 0], np.diff(points[:, 0])
    if len(points) < 3 or not steps.any():
        return
    if not are_whole(first):
        # A cloud may be sorted by x, but then its fourth column is seldom like a coordinate.
        if len(points) >= MANY_ROWS and (steps >= 0).all() and table.is_like_coordinate(3):
            raise InputError(f"the first column could be x or a time; {fix}")
        return
    counts_up = (steps == 1).all() if len(points) < MANY_ROWS else (steps > 0).all()
    stands_out = not are_whole(points[:, 1]) and parse_number(table.cells[3]) is not None
    # A scanner may put the row and the column of its grid before each point.
    if counts_up or stands_out or (table.is_like_coordinate(3) and table.is_like_coordinate(4)):
        raise InputError(f"the first column could be x or a point or row number; {fix}")


def _read_preamble(lines: list[str], named: bool) -> tuple[int, list[str], int]:
    """Return the first data row's index, the column names and the announced number of points."""
    names: list[str] = []
    count = 0
    for index, line in enumerate(lines):
        content = COMMENT.sub("", line)
        if match := _COUNT.fullmatch(content):
            count = int(match[1])
            continue
        cells = _split(content, _delimiter(content))
        # Two numbers are enough, so that a damaged first row is reported, not taken for a title.
        if _numbers(cells if named or _axis_columns(names) else cells[:3]) >= 2:
            return index, names, count
        # A header can be a comment: numpy writes "# x y z" and CloudCompare "//X,Y,Z".
        header = re.sub(rf" ?[(\[]{_LENGTH}[)\]]", r"_\1", line.lstrip("#/% ").lower())
        header = _UNIT.sub("", header).removeprefix("columns:")
        found = _split(header, next((mark for mark in ";\t," if mark in header), None))
        if _axis_columns(found) or (any(cells) and not _axis_columns(names)):
            names = found
    raise InputError("found no rows of x, y and z numbers")


def _axis_columns(names: list[str]) -> list[int] | None:
    """Return the positions of x, y and z among column names, if each has exactly one."""
    found = [_find(axis, names) for axis in _AXIS_NAMES]
    columns = [matches[0] for matches in found if len(matches) == 1]
    return columns if len(set(columns)) == 3 else None


def _find(axis: Iterable[str], names: list[str]) -> list[int]:
    """Return the columns that match the first of an axis's patterns to match any."""
    for pattern in axis:
        if matches := [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return matches
    return []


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


def parse_number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if re.fullmatch(WINDOWS_NAN, cell) else None


def _numbers(cells: list[str]) -> int:
    return sum(parse_number(cell) is not None or bool(_THOUSANDS.fullmatch(cell)) for cell in cells)


def _parse_cells(rows: Iterable[tuple[int, list[str]]], columns: list[int]) -> np.ndarray:
    """Return the `columns` (N, C) of rows that numpy refused, or name the line at fault."""
    values: list[float] = []
    doubtful, decimal_comma, decimal_point = "", False, False
    for number, cells in rows:
        for cell in (cells[column] for column in columns):
            value = math.nan if cell.lower() in _MISSING else parse_number(cell)
            if value is None:
                raise InputError(f"line {number}: {cell[:40]!r} is not a plain number like 1234.5")
            values.append(value)
            decimal_point |= "." in cell
            if "," in cell:
                decimal_comma |= not _THOUSANDS.fullmatch(cell)
                doubtful = doubtful or f"line {number}: the comma in {cell!r}"
    if doubtful and (decimal_point or not decimal_comma):
        raise InputError(f"{doubtful} could mark decimals or thousands; write numbers like 1234.5")
    return np.array(values).reshape(-1, len(columns))
