"""What a user can say of how their files are to be read."""

from collections.abc import Sequence
from typing import TypedDict

from mv3dmae.errors import check_choice
from mv3dmae.fileio.columns import column_names

from .cleaning.units import Unit, check_unit


class ReadOptions(TypedDict, total=False):
    """Keyword arguments of everything that reads a user's inputs.

    Attributes:
        units: Their unit of length: `m`, `cm`, `mm`, `in` or `ft`. By default the file's own.
        columns: Names for the columns of a table, such as `["x", "y", "z", "_", "r", "g", "b"]`.
        clean: Leave out a scan's zero rows, strays and ground, and even its density. By default on.
    """

    units: Unit | None
    columns: Sequence[str] | None
    clean: bool


def check_reading(reading: ReadOptions) -> None:
    for name in reading:
        check_choice("argument", name, ReadOptions.__annotations__)
    check_unit(reading.get("units"))
    column_names(reading.get("columns"))
