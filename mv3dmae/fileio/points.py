"""One reader for every point cloud and mesh format."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError

from .columns import column_names, from_array, in_model_units, split_colours
from .formats.arrays import read_npy, read_npz
from .formats.cad import CAD_KINDS, read_cad
from .formats.e57 import read_e57
from .formats.gltf import read_gltf
from .formats.las import read_las
from .formats.obj import read_obj
from .formats.off import read_off
from .formats.pcd import read_pcd
from .formats.ply import read_ply
from .formats.raw import read_bin
from .formats.stl import read_stl
from .formats.three_mf import read_3mf
from .geometry import Extra, Geometry, Request
from .limits import MAX_FILE_BYTES, check_count
from .mesh import sample_surface
from .text import read_text
from .voxels import VOXEL_SUFFIX, read_surface

logger = logging.getLogger(__name__)

Reader = Callable[[Path, Request], Geometry]
GLTF_SUFFIXES = frozenset({".glb", ".gltf"})
TEXT_SUFFIXES = frozenset({".xyz", ".xyzn", ".xyzrgb", ".pts", ".txt", ".csv"})
_MESH_READERS: dict[str, Reader] = {
    ".off": read_off,
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
    ".3mf": read_3mf,
    **dict.fromkeys(GLTF_SUFFIXES, read_gltf),
    **dict.fromkeys(CAD_KINDS, read_cad),
}
_READERS: dict[str, Reader] = {
    **_MESH_READERS,
    **dict.fromkeys(TEXT_SUFFIXES, read_text),
    ".pcd": read_pcd,
    ".las": read_las,
    ".laz": read_las,
    ".e57": read_e57,
    ".npy": read_npy,
    ".npz": read_npz,
    ".bin": read_bin,
    VOXEL_SUFFIX: lambda path, request: from_array(
        read_surface(path), replace(request, columns=())
    ),
}
TABLE_SUFFIXES = TEXT_SUFFIXES | {".ply", ".pcd", ".npy", ".bin"}
MESH_SUFFIXES = frozenset(_MESH_READERS)
SHAPE_SUFFIXES = frozenset(_READERS)
# Grids and buffers often lie beside the meshes that they were made from.
POINT_SUFFIXES = SHAPE_SUFFIXES - {".bin", VOXEL_SUFFIX}
# The formats with points of their own, which can be labelled.
LABELLED_SUFFIXES = SHAPE_SUFFIXES - {VOXEL_SUFFIX}

# Some scanners mark a missing return with the largest float, where others write NaN.
MAX_COORDINATE = 1e30
NO_SHAPES = f"holds no {' '.join(sorted(SHAPE_SUFFIXES))} file"


@dataclass(frozen=True)
class Shape:
    """What a file holds.

    Attributes:
        rows: (N, 3), or (N, 6) with colours or normals: float64, in the file's frame and order.
        is_mesh: The file has faces, or is a CAD model.
        metres_per_unit: The unit of `rows`, where the file or its format states one.
        thinned: The rows are a sample of a large scan's points.
        labels: The file's `label` column (N,), if it has one and it was asked for.
        mesh, colours: If the whole surface was asked for, the mesh that `rows` were sampled from,
            and any colours (N, 3) of its vertices or else of `rows`.
    """

    rows: np.ndarray
    is_mesh: bool = False
    metres_per_unit: float | None = None
    thinned: bool = False
    labels: np.ndarray | None = None
    mesh: Geometry | None = None
    colours: np.ndarray | None = None


def read_points(
    path: str | Path, *, mesh_points: int = 8192, columns: Sequence[str] | None = None
) -> np.ndarray:
    """Read (N, 3) as `read_rows` does, less the points with a NaN or infinite coordinate."""
    rows = read_rows(path, mesh_points=mesh_points, columns=columns)
    finite = finite_rows(rows, path)
    return rows if finite.all() else rows[finite]


def read_rows(
    path: str | Path,
    *,
    mesh_points: int | None = 8192,
    extra: Extra | None = None,
    columns: Sequence[str] | None = None,
) -> np.ndarray:
    """Return the rows (N, 3 or 6) of `read_shape`."""
    return read_shape(path, mesh_points=mesh_points, extra=extra, columns=columns).rows


def read_shape(
    path: str | Path,
    *,
    mesh_points: int | None = 8192,
    extra: Extra | None = None,
    columns: Sequence[str] | None = None,
    labels: bool = False,
    surface: bool = False,
) -> Shape:
    """Read a point cloud, or sample one from the surface of a mesh or a voxel grid.

    Args:
        path: A file with one of `SHAPE_SUFFIXES`, in any case.
        mesh_points: How many points to sample from a mesh; a file always gives the same ones.
            A very large LAS, LAZ or E57 scan is then thinned too. None gives every point or
            vertex of the file, once and in order.
        extra: Also read each point's colour, from 0 to 1, or its unit normal. A mesh then gives
            its vertices.
        columns: Names for the columns of a text, BIN, NPY or NPZ table; `_` skips one. Other
            formats name their own.
        labels: Also read any column called `label`. This implies `mesh_points=None`.
        surface: In place of `extra`, also give a mesh's faces, and colours if there are any.

    Raises:
        InputError: The file is missing, empty, too large, damaged, ambiguous or not 3D.
    """
    path = Path(path)
    if mesh_points is not None and mesh_points < 1:
        raise InputError(f"mesh_points must be at least 1, not {mesh_points}.")
    count = None if labels else mesh_points
    request = Request(extra, column_names(columns), labels, sample=count is not None)
    with _naming(path):
        if surface:
            return with_surface(_read_with_any_colours(path, request), count, path)
        return _as_shape(_read(path, request), count, extra, path)


def read_geometry(path: Path, request: Request) -> Geometry:
    """Read a file as its format's reader gives it. For `fields`, any colours stand in for none."""
    with _naming(path):
        if request.fields and path.suffix.lower() not in TABLE_SUFFIXES:
            return _read_with_any_colours(path, request)
        return _read(path, request)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn whatever reading a file raises into an `InputError` with its name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except MemoryError:
        raise InputError(f"{path}: too large for the free memory; subsample it") from None
    except Exception as error:  # The parsers raise nearly every type on a damaged file.
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"{path}: damaged or unsupported {path.suffix} file ({cause})") from error


def is_measured(rows: np.ndarray) -> np.ndarray:
    """Mark (N,) the rows (N, C) with no NaN, infinity or scanner's mark of a missing return."""
    return (np.abs(rows) < MAX_COORDINATE).all(axis=1)


def finite_rows(rows: np.ndarray, source: object) -> np.ndarray:
    """Mark (N,) the rows that are measured, and log how many others `source` has."""
    if rows.min() > -MAX_COORDINATE and rows.max() < MAX_COORDINATE:
        return np.ones(len(rows), bool)
    finite = is_measured(rows)
    if not finite.any():
        raise InputError(f"{source}: every point has a missing, NaN or infinite coordinate")
    message = "%s: dropped %d of %d points with missing, NaN or infinite coordinates"
    logger.warning(message, source, (~finite).sum(), len(rows))
    return finite


def _read(path: Path, request: Request) -> Geometry:
    if path.is_dir():
        next(path.iterdir(), None)  # Names the cause, if the folder is closed.
        raise InputError(NO_SHAPES)
    suffix = path.suffix.lower()
    if suffix not in SHAPE_SUFFIXES:
        raise InputError(f"unknown format; use one of {' '.join(sorted(SHAPE_SUFFIXES))}")
    if not (size := path.stat().st_size):
        raise InputError("the file is empty")
    check_count(size, MAX_FILE_BYTES, "bytes")
    return _READERS[suffix](path, request)


def _read_with_any_colours(path: Path, request: Request) -> Geometry:
    # Whatever is wrong with its colours or textures, a file still has its form.
    with suppress(Exception):
        return _read(path, replace(request, extra="colours", optional=True))
    return _read(path, request)


def with_surface(found: Geometry, count: int | None, source: object) -> Shape:
    """Make a `Shape` with its `mesh` and `colours`, of rows that may have colours."""
    points, colours = split_colours(found)
    found = replace(found, rows=points)
    shape = _as_shape(found, count, None, source)
    return replace(shape, mesh=found if shape.is_mesh else None, colours=colours)


def _as_shape(found: Geometry, count: int | None, extra: Extra | None, path: object) -> Shape:
    if not len(found.rows):
        raise InputError(
            "the file holds no points" if isinstance(path, Path) else "holds no points"
        )
    is_mesh = len(found.faces) > 0
    rows = sample_surface(found, count, path) if is_mesh and count and not extra else found.rows
    rows = in_model_units(np.ascontiguousarray(rows, dtype=np.float64), extra)
    if found.thinned:
        logger.info("%s: kept an even sample of %d points", path, len(rows))
    return Shape(rows, is_mesh, found.metres_per_unit, found.thinned, found.labels)
