"""A CSV table with the columns `path` and `label`, as `explore` and spreadsheets save it."""

import csv
import io
import re
from pathlib import Path

from mv3dmae.errors import InputError

SEPARATORS = ",;\t"
# An apostrophe keeps a spreadsheet from running a cell that starts like a formula.
_GUARD = re.compile(r"^'(?='*[=+\-@])")


def read_label_table(table: Path) -> list[tuple[str, str]]:
    """Return the path and the label of each row that has both. Titles may precede the header."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{table}: not UTF-8 text; save it as CSV UTF-8.") from error
    for separator in SEPARATORS:
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{table}: not a CSV table ({error}).") from error
        for number, row in enumerate(rows):
            header = [cell.strip().lower() for cell in row]
            if {"path", "label"} <= set(header):
                return _labelled(rows[number + 1 :], header, table)
    raise InputError(f"{table}: no line names the columns path and label.")


def _labelled(rows: list[list[str]], header: list[str], table: Path) -> list[tuple[str, str]]:
    found = []
    for row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(f"{table}: the row of '{row[0][:80]}' has more cells than the header.")
        cells = {
            name: _GUARD.sub("", cell.strip()) for name, cell in zip(header, row, strict=False)
        }
        if cells.get("path") and cells.get("label"):
            found.append((cells["path"], cells["label"]))
    if not found:
        raise InputError(f"{table}: no row has both a path and a label.")
    return found
