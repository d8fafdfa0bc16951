"""One reader for every point cloud and mesh format."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import Extra, array_rows, in_model_units
from mv3dmae.fileio.mesh import read_mesh
from mv3dmae.fileio.scene_layout import POINT_BYTES, POINT_COLUMNS
from mv3dmae.fileio.text import read_text
from mv3dmae.fileio.voxels import VOXEL_SUFFIX, read_surface

logger = logging.getLogger(__name__)

GLTF_SUFFIXES = frozenset({".glb", ".gltf"})
MESH_SUFFIXES = GLTF_SUFFIXES | {".off", ".obj", ".ply", ".stl"}
TEXT_SUFFIXES = frozenset({".xyz", ".pts", ".txt", ".csv"})
POINT_SUFFIXES = MESH_SUFFIXES | TEXT_SUFFIXES | {".pcd", ".npy", ".npz"}
# Grids and buffers often lie beside the meshes that they were made from.
SHAPE_SUFFIXES = POINT_SUFFIXES | {".bin", VOXEL_SUFFIX}

# About 100 million points as text. Files are read whole, so the limit protects memory.
MAX_FILE_BYTES = 4 * 2**30
# Some scanners mark a missing return with the largest float, where others write NaN.
MAX_COORDINATE = 1e30
NO_SHAPES = f"holds no {' '.join(sorted(SHAPE_SUFFIXES))} file"
NPZ_KEYS = ("points", "xyz", "pos", "coord", "pc")


@dataclass(frozen=True)
class Shape:
    """What a file holds.

    Attributes:
        rows: (N, 3), or (N, 6) with colours or normals: float64, in the file's frame and units.
        is_mesh: The file has faces, or is a CAD model.
        metres_per_unit: The unit of `rows`, where the file or its format states one.
    """

    rows: np.ndarray
    is_mesh: bool = False
    metres_per_unit: float | None = None


def read_points(
    path: Path, *, mesh_points: int = 8192, columns: Sequence[str] | None = None
) -> np.ndarray:
    """Read (N, 3) as `read_rows` does, less the points with a NaN or infinite coordinate."""
    rows = read_rows(path, mesh_points=mesh_points, columns=columns)
    finite = finite_rows(rows, path)
    return rows if finite.all() else rows[finite]


def read_rows(
    path: Path,
    *,
    mesh_points: int | None = 8192,
    extra: Extra | None = None,
    columns: Sequence[str] | None = None,
) -> np.ndarray:
    """Return the rows (N, 3 or 6) of `read_shape`."""
    return read_shape(path, mesh_points=mesh_points, extra=extra, columns=columns).rows


def read_shape(
    path: Path,
    *,
    mesh_points: int | None = 8192,
    extra: Extra | None = None,
    columns: Sequence[str] | None = None,
) -> Shape:
    """Read a point cloud, or sample one from the surface of a mesh or a voxel grid.

    Args:
        path: A file with one of `SHAPE_SUFFIXES`, in any case, of at most `MAX_FILE_BYTES`.
        mesh_points: How many points to sample from a mesh, or None for its vertices. A file
            always gives the same ones.
        extra: Also read each point's colour, from 0 to 1, or its unit normal.
        columns: Names for the columns of a text, BIN or NPY file; `_` skips one.

    Raises:
        InputError: The file is missing, empty, too large, damaged, ambiguous or not 3D.
    """
    if mesh_points is not None and mesh_points < 1:
        raise InputError(f"mesh_points must be at least 1, not {mesh_points}.")
    try:
        rows = np.ascontiguousarray(_read(path, mesh_points, extra), dtype=np.float64)
        if not len(rows):
            raise InputError("the file holds no points")
        suffix = path.suffix.lower()
        is_mesh = suffix in MESH_SUFFIXES and len(read_mesh(path, 1)) == 1
        return Shape(in_model_units(rows, extra), is_mesh, 1.0 if suffix in GLTF_SUFFIXES else None)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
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
    message = "%s: dropped %d of %d points with NaN or infinite coordinates"
    logger.warning(message, source, (~finite).sum(), len(rows))
    return finite


def _read(path: Path, mesh_points: int | None, extra: Extra | None) -> np.ndarray:
    if path.is_dir():
        next(path.iterdir(), None)  # Names the cause, if the folder is closed.
        raise InputError(NO_SHAPES)
    suffix = path.suffix.lower()
    if suffix not in SHAPE_SUFFIXES:
        raise InputError(f"unknown format; use one of {' '.join(sorted(SHAPE_SUFFIXES))}")
    _check_size(path.stat().st_size)
    if suffix in TEXT_SUFFIXES:
        return read_text(path, extra)
    if suffix in MESH_SUFFIXES:
        return read_mesh(path, mesh_points, extra)
    loaders = {".pcd": _load_pcd, ".npy": _load_npy, ".npz": _load_npz, ".bin": _load_bin}
    return array_rows(loaders.get(suffix, read_surface)(path), extra)


def _check_size(size: int) -> None:
    if not size:
        raise InputError("the file is empty")
    if size > MAX_FILE_BYTES:
        raise InputError(f"{size:,} bytes is over the limit of {MAX_FILE_BYTES:,}; subsample it")


def _load_pcd(path: Path) -> np.ndarray:
    from pypcd4 import PointCloud

    # numpy warns about an ASCII file that ends after its header, which is reported below.
    with warnings.catch_warnings(action="ignore"):
        cloud = PointCloud.from_path(path)
    records = np.atleast_1d(cloud.pc_data)
    if len(records) < cloud.metadata.points:
        raise InputError(f"truncated: found {len(records)} of {cloud.metadata.points} points")
    return records


def _load_npy(path: Path) -> np.ndarray:
    # Unlike np.load, this does not take every foreign file for a pickle and advise loading it.
    with path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _load_npz(path: Path) -> np.ndarray:
    file: Any  # NumPy 1's annotations ask for a text file.
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        keys = [key for key in NPZ_KEYS if key in archive.files] or archive.files
        if len(keys) != 1:
            raise InputError(
                f"cannot tell which of the arrays {archive.files} holds the points; "
                f"give exactly one of them a name from {', '.join(NPZ_KEYS)}"
            )
        assert archive.zip is not None
        _check_size(max(member.file_size for member in archive.zip.infolist()))
        return archive[keys[0]]


def _load_bin(path: Path) -> np.ndarray:
    """The file has no header, so only its colours can tell it from one with other columns."""
    if path.stat().st_size % POINT_BYTES == 0:
        table = np.fromfile(path, np.float32).reshape(-1, POINT_COLUMNS)
        colours = table[np.isfinite(table).all(1), 3:]
        are_colours = (np.abs(colours) <= 1).all() or (colours == colours.round().clip(0)).all()
        if are_colours and (np.abs(table) > np.finfo(np.float32).tiny).any():
            return table
    raise InputError("truncated, or not float32 rows of x y z r g b; save other layouts as NPY")
