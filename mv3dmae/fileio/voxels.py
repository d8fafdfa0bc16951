"""binvox files, and grids made from points."""

from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError, first_line

from .atomic import atomic_write

VOXEL_SUFFIX = ".binvox"
MAX_GRID_SIZE = 1024


def read_voxels(path: Path) -> np.ndarray:
    """Read a binvox file as a boolean grid (S, S, S), indexed by x, y and z."""
    return _read_binvox(path)[0]


def read_surface(path: Path) -> np.ndarray:
    """Return the centres (N, 3) of a binvox file's outer voxels, in its mesh's units."""
    from scipy.ndimage import binary_erosion

    grid, corner, side = _read_binvox(path)
    return corner + side * (np.argwhere(grid & ~binary_erosion(grid)) + 0.5) / len(grid)


def _read_binvox(path: Path) -> tuple[np.ndarray, np.ndarray, float]:
    from trimesh.exchange.binvox import parse_binvox

    try:
        with path.open("rb") as file:
            stored = parse_binvox(file)
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: not a readable binvox file ({first_line(error)}).") from error
    shape, values, runs = tuple(stored.shape), stored.rle_data[::2], stored.rle_data[1::2]
    if len(shape) != 3 or len(set(shape)) > 1 or not 0 < shape[0] <= MAX_GRID_SIZE:
        raise InputError(f"{path}: needs a cubic grid of up to {MAX_GRID_SIZE}, not {shape}.")
    if len(values) != len(runs) or runs.sum(dtype=np.int64) != shape[0] ** 3:
        raise InputError(f"{path}: truncated, or its data does not fill a grid of {shape}.")
    grid = np.repeat(values > 0, runs).reshape(shape).transpose(0, 2, 1)  # Stored as x, z, y.
    return grid, np.array(stored.translate), stored.scale or 1.0


def write_voxels(grid: np.ndarray, path: Path, corner: np.ndarray, side: float) -> None:
    """Write a grid that covers the cube at `corner` (3,) with sides of length `side`."""
    from trimesh.exchange.binvox import binvox_bytes
    from trimesh.voxel.runlength import dense_to_rle

    runs = dense_to_rle(grid.transpose(0, 2, 1).ravel().astype(np.uint8), dtype=np.uint8)
    with atomic_write(path) as file:
        file.write(binvox_bytes(runs.astype(np.uint8), grid.shape, corner.tolist(), side))


def bounding_cube(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the lowest corner (3,) and the side of the cube centred on the points' box."""
    low, high = points.min(0), points.max(0)
    side = float((high - low).max()) or 1.0
    return (low + high - side) / 2, side


def voxelize(points: np.ndarray, size: int, *, solid: bool = False) -> np.ndarray:
    """Mark the cells of the bounding cube (size, size, size) that hold one of the points (N, 3).

    `solid` also marks what they enclose, which needs points dense enough to close the surface.
    """
    corner, side = bounding_cube(points)
    grid = np.zeros((size,) * 3, bool)
    grid[tuple(((points - corner) * (size / side)).astype(int).clip(0, size - 1).T)] = True
    if solid:
        from scipy.ndimage import binary_fill_holes

        grid = binary_fill_holes(grid)
    return grid
