"""Finding coordinates, colours, normals and labels among a table's columns."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np

from mv3dmae.errors import InputError

from .geometry import Extra, Geometry, Request

SKIP = "_"
LABEL_NAMES = (
    "label",
    "scalar_label",
    "labels",
    "class",
    "classification",
    "scalar_classification",
)
PACKED_NAMES = (("rgb",), ("rgba",))
SPLAT_NAMES = ("f_dc_0", "f_dc_1", "f_dc_2")
# A Gaussian splat's colour is 0.5 plus its coefficient times this first spherical harmonic.
SH_C0 = 0.28209479177387814
_PREFIXES = ("", "diffuse_", "scalar_", "color_", "colour_", "color.", "color", "ambient_")
_CHANNELS = (("r", "g", "b"), ("red", "green", "blue"), ("rf", "gf", "bf"))
EXTRA_NAMES: dict[Extra, list[tuple[str, ...]]] = {
    "colours": [
        *(tuple(prefix + name for name in names) for prefix in _PREFIXES for names in _CHANNELS),
        *(tuple(f"{name}:{i}" for i in range(3)) for name in ("rgb", "rgba", "colors")),
        *PACKED_NAMES,
        SPLAT_NAMES,
    ],
    "normals": [
        *(tuple(prefix + axis for axis in "xyz") for prefix in ("n", "normal_", "normal")),
        tuple(f"normals:{i}" for i in range(3)),
    ],
}
# An unlabelled table wider than this is an image, a feature matrix or a transposed cloud.
MAX_COLUMNS = 32
NORMAL_TOLERANCE = 0.05
NAME_THEM = "name the columns, as in --columns x y z r g b label, with _ for one to skip"


def column_names(columns: Sequence[str] | None) -> tuple[str, ...]:
    """Check a user's names for the columns of a table, and put them in lower case."""
    if not columns:
        return ()
    words = columns if isinstance(columns, str) else " ".join(columns)
    names = tuple(words.lower().replace(",", " ").split())
    used = [name for name in names if name != SKIP]
    if not set("xyz") <= set(used) or len(set(used)) < len(used):
        raise InputError(f"columns must name x, y and z, and nothing twice, not '{words}'.")
    return names


def check_table_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not 3 <= shape[1] <= MAX_COLUMNS:
        raise InputError(
            f"expected one row per point and 3 to {MAX_COLUMNS} columns, found the shape {shape}"
        )


def check_width(columns: Sequence[str], width: int) -> None:
    if len(columns) != width:
        raise InputError(f"has {width} columns, but {len(columns)} are named: {' '.join(columns)}")


def extra_names(extra: Extra | None, names: Collection[str]) -> tuple[str, ...]:
    """Return those of the lower-case `names` that hold `extra`, if any do."""
    spellings = EXTRA_NAMES[extra] if extra else []
    return next((wanted for wanted in spellings if set(wanted) <= set(names)), ())


def label_name(names: Collection[str]) -> str | None:
    return next((name for name in LABEL_NAMES if name in names), None)


def lacks(extra: Extra, names: Collection[str] = ()) -> InputError:
    """Make the error for a file without `extra`, with the `names` of any columns that it has."""
    if not names:
        return InputError(f"the model needs {extra}, which some or all of its points lack")
    wanted = " ".join(EXTRA_NAMES[extra][0])
    return InputError(f"the model needs {extra}, as {wanted}, but found {' '.join(names)[:200]}")


def extra_values(fields: Mapping[str, np.ndarray], extra: Extra) -> np.ndarray:
    """Return the colours or normals (N, 3) among named columns."""
    if not (names := extra_names(extra, fields)):
        raise lacks(extra, fields)
    if names in PACKED_NAMES:
        return _unpack(fields[names[0]]) / 255
    values = np.column_stack([fields[name] for name in names])
    if names == SPLAT_NAMES:
        return (0.5 + SH_C0 * values).clip(0, 1)
    return values / 255 if extra == "colours" and values.dtype == np.uint8 else values


def from_fields(fields: Mapping[str, np.ndarray], request: Request) -> Geometry:
    """Take what is asked for from columns (N,) with lower-case names."""
    if not fields.keys() >= set("xyz"):
        raise InputError(f"expected the fields x, y and z, found {', '.join(fields)[:200]}")
    extra = None
    if request.extra:
        with request.reading_extra():
            extra = extra_values(fields, request.extra)
    rows = np.empty((len(fields["x"]), 3 if extra is None else 6))
    for index, axis in enumerate("xyz"):
        rows[:, index] = fields[axis]
    if extra is not None:
        rows[:, 3:] = extra
    label = label_name(fields) if request.labels else None
    kept = dict(fields) if request.fields else None
    return Geometry(rows, labels=fields[label] if label else None, fields=kept)


def from_array(array: np.ndarray, request: Request) -> Geometry:
    """Take what is asked for from an (N, C) or (1, N, C) array, or from records."""
    if array.dtype.names:
        fields = {name.lower(): array[name].ravel() for name in array.dtype.names}
        return from_fields(fields, request)
    if array.dtype.kind not in "fiu":
        raise InputError(f"expected real numbers, found {array.dtype}")
    table = array[0] if array.ndim == 3 and len(array) == 1 else array
    if request.columns and table.ndim == 2:
        check_width(request.columns, table.shape[1])
        return from_fields(dict(zip(request.columns, table.T, strict=True)), request)
    check_table_shape(table.shape)
    if request.fields and not request.extra:
        names = [*"xyz", *(f"column_{i + 1}" for i in range(3, table.shape[1]))]
        with suppress(InputError):
            first = _find_unnamed(table, "colours")
            colour_scale(table[:, first : first + 3])  # Normals fail here.
            names[first : first + 3] = "red", "green", "blue"
        return Geometry(table[:, :3], fields=dict(zip(names, table.T, strict=True)))
    if request.extra:
        with request.reading_extra():
            first = _find_unnamed(table, request.extra)
            return Geometry(table[:, [0, 1, 2, first, first + 1, first + 2]])
    return Geometry(table[:, :3])


def array_rows(
    array: np.ndarray, extra: Extra | None, columns: Sequence[str] | None = None
) -> np.ndarray:
    """Return the rows (N, 3 or 6) of `from_array`."""
    return from_array(array, Request(extra, column_names(columns))).rows


def in_model_units(rows: np.ndarray, extra: Extra | None) -> np.ndarray:
    """Check the colours or normals of `rows` (N, 6), and scale 8- or 16-bit colours to 0 to 1."""
    if extra is None:
        return rows
    # A row of zeros is a missing return, which has no normal.
    values = rows[np.isfinite(rows).all(1) & rows.any(1), 3:]
    if extra == "normals":
        if not _are_normals(values):
            raise InputError("the model needs x y z and unit normals")
        return rows
    rows[:, 3:] /= colour_scale(values)
    return rows


def split_colours(found: Geometry) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the coordinates (N, 3), and float32 colours (N, 3) if the other columns can be any."""
    points, colours = found.rows[:, :3], np.nan_to_num(found.rows[:, 3:].astype(np.float32))
    if colours.any():  # Scanners without a camera write zeros.
        with suppress(InputError):
            return points, colours / colour_scale(colours)
    return points, None


def colour_scale(colours: np.ndarray) -> int:
    """Return the value that stands for full brightness."""
    if colours.min(initial=0) < 0 or colours.max(initial=0) > 65535:
        raise InputError("the colours do not run from 0 to 1, 255 or 65535")
    return next(top for top in (1, 255, 65535) if colours.max(initial=0) <= top)


def are_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def _unpack(packed: np.ndarray) -> np.ndarray:
    """Split PCL's colours (N,): 32 bits that are typed as an integer or as a float."""
    from_text = packed.dtype.itemsize == 8
    is_integer = from_text and are_whole(packed) and (np.abs(packed) < 2**32).all()
    if packed.dtype.kind == "f" and not is_integer:
        packed = packed.astype(np.float32).view(np.uint32)
    return packed.astype(np.int64)[:, None] >> np.array([16, 8, 0]) & 255


def _find_unnamed(table: np.ndarray, extra: Extra) -> int:
    """Return the first of the three columns that alone can hold `extra`."""
    width = table.shape[1]
    if width == 6 and not (extra == "colours" and _differ_in_scale(table[:, 3:])):
        return 3
    table = table[np.isfinite(table).all(1)]
    could_hold = _are_normals if extra == "normals" else _are_colours
    starts = [start for start in range(3, width - 2) if could_hold(table[:, start : start + 3])]
    # Normals along one axis keep their length in a window that has slipped.
    if len(starts) == 1 or (extra == "normals" and 3 in starts):
        return starts[0]
    named = " ".join(EXTRA_NAMES[extra][0])
    cause = f"cannot tell which of {width} columns hold them" if width > 6 else "found no more"
    raise InputError(f"the model needs {extra}, as in x y z {named}, and {cause}; {NAME_THEM}")


def _differ_in_scale(values: np.ndarray) -> bool:
    """Say whether fractions stand beside bytes, as a lidar's time does beside its intensity."""
    values = values[np.isfinite(values).all(1)]
    is_small = values.max(0, initial=0) <= 1
    return not is_small.all() and not are_whole(values[:, is_small])


def _are_normals(values: np.ndarray) -> bool:
    return np.allclose(np.linalg.norm(values, axis=1), 1, atol=NORMAL_TOLERANCE)


def _are_colours(values: np.ndarray) -> bool:
    """Channels vary and share a scale, which a label or a constant alpha beside them does not."""
    if not len(values) or values.min() < 0 or not np.ptp(values, axis=0).all():
        return False
    brightest = values.max(0)
    if brightest.max() <= 1:
        return not any(map(are_whole, values.T)) and not _are_normals(values)
    return are_whole(values) and brightest.min() > max(brightest.max() / 2, 31)
