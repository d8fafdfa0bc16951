"""Polygons and strips as triangles."""

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import are_whole
from mv3dmae.fileio.limits import check_mesh

from .ragged import Ragged


def as_indices(values: np.ndarray, count: int, what: str = "vertex") -> np.ndarray:
    """Check a face's references to `count` things, and return them as integers."""
    in_range = not values.size or 0 <= values.min() <= values.max() < count
    if not in_range or (values.dtype.kind == "f" and not are_whole(values)):
        raise InputError(f"a face refers to a {what} that is not among the file's {count}")
    return values.astype(np.int64)


def triangulate(vertices: np.ndarray, polygons: Ragged) -> tuple[np.ndarray, np.ndarray | None]:
    """Cover polygons, concave or not, with triangles; points and lines give none.

    Returns:
        The triangles (F, 3), and the polygon (F,) of each, unless they are the same.
    """
    check_mesh(faces=int((polygons.sizes - 2).clip(0).sum()))
    corners = as_indices(polygons.values, len(vertices))
    if (polygons.sizes == 3).all():
        return corners.reshape(-1, 3), None
    covers, starts = [(np.empty((0, 3), np.int64), np.empty(0, np.int64))], polygons.starts
    for size in np.unique(polygons.sizes[polygons.sizes >= 3]):
        numbers = np.flatnonzero(polygons.sizes == size)
        rings = corners[starts[numbers, None] + np.arange(size)]
        covers += [(rings, numbers)] if size == 3 else _cover(vertices[:, :3], rings, numbers)
    triangles, owners = map(np.concatenate, zip(*covers, strict=True))
    return triangles, owners


def fan(rings: np.ndarray) -> np.ndarray:
    """Join the first corner of each ring (..., S) to its other edges: (..., S - 2, 3)."""
    return np.stack(np.broadcast_arrays(rings[..., :1], rings[..., 1:-1], rings[..., 2:]), -1)


def strip(indices: np.ndarray) -> np.ndarray:
    """Return the triangles (F, 3) of strips, where -1 starts a new one. Winding is not kept."""
    triangles = np.stack([indices[:-2], indices[1:-1], indices[2:]], 1)
    return triangles[(triangles != -1).all(1)]


def _cover(
    vertices: np.ndarray, rings: np.ndarray, numbers: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """A fan covers a ring (R, S) unless it folds over; the others have their ears clipped."""
    from mapbox_earcut import triangulate_float64

    with np.errstate(invalid="ignore", over="ignore"):
        spokes = vertices[rings[:, 1:]] - vertices[rings[:, :1]]
        blades = np.cross(spokes[:, :-1], spokes[:, 1:])
        normals = blades.sum(1)
        folded = (np.einsum("rbc,rc->rb", blades, normals) < 0).any(1)
    covers = [(fan(rings[~folded]).reshape(-1, 3), numbers[~folded].repeat(rings.shape[1] - 2))]
    ends = np.array([rings.shape[1]], np.uint32)
    for index in np.flatnonzero(folded):
        ring, across = rings[index], np.abs(normals[index]).argmax()
        flat = vertices[ring[:, None], [across - 2, across - 1]].astype(np.float64)
        ears = ring[triangulate_float64(flat, ends)].reshape(-1, 3)
        covers.append((ears, np.full(len(ears), numbers[index])))
    return covers
