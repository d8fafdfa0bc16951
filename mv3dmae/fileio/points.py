"""One reader for every point cloud and mesh format."""

import logging
import warnings
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.mesh import read_mesh
from mv3dmae.fileio.text import first_three_columns, read_text

logger = logging.getLogger(__name__)

MESH_SUFFIXES = frozenset({".off", ".obj", ".ply", ".stl", ".glb", ".gltf"})
TEXT_SUFFIXES = frozenset({".xyz", ".pts", ".txt", ".csv"})
POINT_SUFFIXES = MESH_SUFFIXES | TEXT_SUFFIXES | {".pcd", ".npy", ".npz"}

# About 100 million points as text. Files are read whole, so the limit protects memory.
MAX_FILE_BYTES = 4 * 2**30
NPZ_KEYS = ("points", "xyz", "pos", "coord", "pc")


def read_points(path: Path, *, mesh_points: int = 8192) -> np.ndarray:
    """Read a point cloud, or sample one from the surface of a mesh.

    Args:
        path: A file with one of `POINT_SUFFIXES`, in any case, of at most `MAX_FILE_BYTES`.
        mesh_points: How many points to sample from a mesh. A file always gives the same ones.

    Returns:
        (N, 3) float64 coordinates in the file's own frame and units. A cloud keeps its order,
        less the points with a NaN or infinite coordinate.

    Raises:
        InputError: The file is missing, empty, too large, damaged, ambiguous or not 3D.
    """
    if mesh_points < 1:
        raise InputError(f"mesh_points must be at least 1, not {mesh_points}.")
    try:
        points = np.ascontiguousarray(_read(path, mesh_points), dtype=np.float64)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:  # The parsers raise nearly every type on a damaged file.
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"{path}: damaged or unsupported {path.suffix} file ({cause})") from error

    if not len(points):
        raise InputError(f"{path}: the file holds no points")
    if np.isfinite(points).all():
        return points
    finite = np.isfinite(points).all(axis=1)
    if not finite.any():
        raise InputError(f"{path}: every point has a missing, NaN or infinite coordinate")
    logger.warning(
        "%s: dropped %d of %d points with NaN or infinite coordinates",
        path,
        (~finite).sum(),
        len(points),
    )
    return points[finite]


def _read(path: Path, mesh_points: int) -> np.ndarray:
    suffix = path.suffix.lower()
    if suffix not in POINT_SUFFIXES:
        raise InputError(f"unknown format; use one of {' '.join(sorted(POINT_SUFFIXES))}")
    _check_size(path.stat().st_size)
    if suffix in TEXT_SUFFIXES:
        return read_text(path)
    if suffix in MESH_SUFFIXES:
        return read_mesh(path, mesh_points)
    if suffix == ".pcd":
        return _read_pcd(path)
    return _array_points(_load_npy(path) if suffix == ".npy" else _load_npz(path))


def _check_size(size: int) -> None:
    if not size:
        raise InputError("the file is empty")
    if size > MAX_FILE_BYTES:
        raise InputError(f"{size:,} bytes is over the limit of {MAX_FILE_BYTES:,}; subsample it")


def _read_pcd(path: Path) -> np.ndarray:
    from pypcd4 import PointCloud

    # numpy warns about an ASCII file that ends after its header, which is reported below.
    with warnings.catch_warnings(action="ignore"):
        cloud = PointCloud.from_path(path)
    records = np.atleast_1d(cloud.pc_data)
    if len(records) < cloud.metadata.points:
        raise InputError(f"truncated: found {len(records)} of {cloud.metadata.points} points")
    return _array_points(records)


def _load_npy(path: Path) -> np.ndarray:
    # Unlike np.load, this does not take every foreign file for a pickle and advise loading it.
    with path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _load_npz(path: Path) -> np.ndarray:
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


def _array_points(array: np.ndarray) -> np.ndarray:
    """Take (N, 3) coordinates from an (N, C) or (1, N, C) array, or from records with x, y, z."""
    if array.dtype.names:
        fields = {name.lower(): name for name in array.dtype.names}
        if not fields.keys() >= set("xyz"):
            raise InputError(f"expected the fields x, y and z, found {', '.join(fields)}")
        array = np.column_stack([array[fields[axis]].ravel() for axis in "xyz"])
    if array.dtype.kind not in "fiu":
        raise InputError(f"expected real numbers, found {array.dtype}")
    return first_three_columns(array[0] if array.ndim == 3 and len(array) == 1 else array)
