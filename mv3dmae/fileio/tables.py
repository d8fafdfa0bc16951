"""The benchmarks' own text files, whose further columns hold normals and labels."""

from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError, first_line

from .points import TEXT_SUFFIXES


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


def read_oriented_points(path: Path) -> np.ndarray:
    """Read (N, 6) points and unit normals from the first columns of a text or NPY file."""
    table: np.ndarray | None
    if path.suffix.lower() == ".npy":
        table = np.atleast_2d(np.load(path))
    else:
        table = read_table(path, columns=3) if path.suffix.lower() in TEXT_SUFFIXES else None
    if table is None or not np.allclose(np.linalg.norm(table[:, 3:6], axis=1), 1, atol=0.05):
        raise InputError(f"{path}: the model needs a text or NPY file of x y z and unit normals.")
    return table[:, :6]
