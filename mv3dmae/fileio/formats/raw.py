"""BIN files: rows of float32 with no header."""

from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import NAME_THEM, are_whole, from_array
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_points

# Those of KITTI, nuScenes and mmdet3d's indoor sets.
LAYOUTS = {4: "x y z intensity", 5: "x y z intensity ring", 6: "x y z r g b"}
# Distributions are compared on this many rows, at this level of significance.
FEWEST_ROWS, MOST_ROWS, SIGNIFICANCE = 16, 2000, 1e-3


def read_bin(path: Path, request: Request) -> Geometry:
    size = path.stat().st_size
    check_points(size // (4 * (len(request.columns) or max(LAYOUTS))))
    values = np.fromfile(path, "<f4")
    if size % 4:
        raise InputError("truncated, or not float32")
    width = len(request.columns) or _find_width(values)
    if len(values) % width:
        raise InputError(f"truncated, or not float32 rows of {' '.join(request.columns)}")
    return from_array(values.reshape(-1, width), request)


def _find_width(values: np.ndarray) -> int:
    """Return the width of the one known layout that the values bear out."""
    is_tiny = np.abs(values) < np.finfo(np.float32).tiny
    # Integers that are read as floats come out subnormal.
    are_floats = not is_tiny.all() and not values[is_tiny].any()
    tables = [values.reshape(-1, width) for width in LAYOUTS if len(values) % width == 0]
    tables = [table[np.isfinite(table).all(1)] for table in tables if are_floats]
    possible = [table for table in tables if _has_attributes(table)]
    likely = [table for table in possible if len(table) < FEWEST_ROWS or _is_aligned(table)]
    if len(likely) == 1:
        return likely[0].shape[1]
    if possible:
        layouts = " or ".join(LAYOUTS[table.shape[1]] for table in possible)
        raise InputError(f"cannot tell whether its rows are {layouts}, or others; {NAME_THEM}")
    raise InputError(
        f"truncated, or not float32 rows of {', or '.join(LAYOUTS.values())}; {NAME_THEM}"
    )


def _has_attributes(table: np.ndarray) -> bool:
    """Colours, normals and intensities are within 1 of zero, or else are whole numbers."""
    return len(table) > 0 and all(
        np.abs(column).max() <= 1 or (column.min() >= 0 and are_whole(column))
        for column in table[:, 3:].T
    )


def _is_aligned(table: np.ndarray) -> bool:
    """At a wrong width, the last column holds the same mix of values as y or z."""
    from scipy.stats import ks_2samp

    rows = np.random.default_rng(0).choice(table, min(len(table), MOST_ROWS), replace=False)
    axes = (1, 2) if table.shape[1] == 6 else (1,)  # Only six columns can be two whole points.
    tests = (ks_2samp(rows[:, axis], rows[:, -1], method="asymp") for axis in axes)
    return all(test.pvalue < SIGNIFICANCE for test in tests)
