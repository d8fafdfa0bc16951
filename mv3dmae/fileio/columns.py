"""Finding coordinates, colours and normals among a table's columns."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mv3dmae.errors import InputError

Extra = Literal["colours", "normals"]
EXTRA_NAMES = {
    "colours": (("r", "g", "b"), ("red", "green", "blue")),
    "normals": (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z")),
}
# An unlabelled table wider than this is an image, a feature matrix or a transposed cloud.
MAX_COLUMNS = 32


def check_table_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not 3 <= shape[1] <= MAX_COLUMNS:
        raise InputError(
            f"expected one row per point and 3 to {MAX_COLUMNS} columns, found the shape {shape}"
        )


def extra_columns(extra: Extra | None, names: Sequence[str], width: int) -> list[int]:
    """Find the three columns of `extra` by their lower-case `names`, or else after x, y and z."""
    if extra is None:
        return []
    for wanted in EXTRA_NAMES[extra]:
        if set(wanted) <= set(names):
            return [names.index(name) for name in wanted]
    # Normals prove themselves by their length; among more columns, colours could be any three.
    if not names and (width == 6 or (width > 6 and extra == "normals")):
        return [3, 4, 5]
    named = " ".join(EXTRA_NAMES[extra][0])
    raise InputError(f"the model needs {extra}: six columns x y z {named}, or columns so named")


def array_rows(array: np.ndarray, extra: Extra | None) -> np.ndarray:
    """Take (N, 3 or 6) from an (N, C) or (1, N, C) array, or from records with x, y and z."""
    if array.dtype.names:
        fields = {name.lower(): array[name].ravel() for name in array.dtype.names}
        if not fields.keys() >= set("xyz"):
            raise InputError(f"expected the fields x, y and z, found {', '.join(fields)}")
        if extra == "colours" and (packed := fields.get("rgb", fields.get("rgba"))) is not None:
            bits = np.ascontiguousarray(packed).view(np.uint32)  # As PCL stores a colour.
            fields |= {"r": bits >> 16 & 255, "g": bits >> 8 & 255, "b": bits & 255}
        names = [*"xyz", *(list(fields)[i] for i in extra_columns(extra, list(fields), 0))]
        return np.column_stack([fields[name] for name in names])
    if array.dtype.kind not in "fiu":
        raise InputError(f"expected real numbers, found {array.dtype}")
    table = array[0] if array.ndim == 3 and len(array) == 1 else array
    check_table_shape(table.shape)
    return table[:, [0, 1, 2, *extra_columns(extra, [], table.shape[1])]]


def in_model_units(rows: np.ndarray, extra: Extra | None) -> np.ndarray:
    """Check the colours or normals of `rows` (N, 6), and scale 8- or 16-bit colours to 0 to 1."""
    if extra is None:
        return rows
    values = rows[np.isfinite(rows).all(1), 3:]
    if extra == "normals":
        if not np.allclose(np.linalg.norm(values, axis=1), 1, atol=0.05):
            raise InputError("the model needs x y z and unit normals")
        return rows
    if values.min(initial=0) < 0 or values.max(initial=0) > 65535:
        raise InputError("the colours do not run from 0 to 1, 255 or 65535")
    rows[:, 3:] /= next(top for top in (1, 255, 65535) if values.max(initial=0) <= top)
    return rows
