"""How a user's files are read: the options, and a cleaned copy of a file for training."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np

from mv3dmae.errors import check_choice
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.columns import column_names
from mv3dmae.structures.left_out import Cause, count_causes, log_left_out

from .cleaning import Unit, clean_shape
from .cleaning.units import check_unit
from .transforms.loading import load_shape


class ReadOptions(TypedDict, total=False):
    """Keyword arguments of everything that reads a user's inputs.

    Attributes:
        units: Their unit of length: `m`, `cm`, `mm` or `in`. Only scene models depend on it.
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


def cleaned_points(
    path: Path, *, mesh_points: int, axes: Axes, columns: Sequence[str] | None, clean: bool
) -> np.ndarray:
    """Read the points (N, 3) of an object that inference would keep, and log the others."""
    shape = load_shape(path, mesh_points, columns=columns)
    return shape.rows[kept_rows(clean_shape(shape, axes.of(path), path, clean=clean), path)]


def kept_rows(causes: np.ndarray, source: object) -> np.ndarray:
    """Mark (N,) the rows that cleaning kept, and log why `source` lost the others."""
    log_left_out([(source, count_causes(causes))])
    return causes == Cause.KEPT
