"""The benchmarks' own text files, whose further columns hold normals and labels."""

from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError, first_line


def read_table(path: Path, *, columns: int) -> np.ndarray:
    """Read at least `columns` finite numbers a row, split by commas or spaces, as float32."""
    try:
        lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
        table = np.loadtxt(lines, np.float32, ndmin=2)
    except ValueError as error:
        raise InputError(f"{path}: {first_line(error)}.") from error
    if table.shape[1] < columns or not np.isfinite(table).all():
        raise InputError(f"{path}: expected rows of at least {columns} finite numbers.")
    return table
