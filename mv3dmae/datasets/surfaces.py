"""A loaded shape's whole surface, in the frame that its points were turned to."""

import numpy as np

from mv3dmae.fileio.points import Shape
from mv3dmae.structures.surface import Surface

from .transforms.canonical import shuffle_by_place

# About one point to a pixel of a picture; more would show no more.
MAX_SCAN_POINTS = 60_000
# A face this many radii from the centre was missed by every sample, so it has next to no area.
# It is a stray, which would shrink every picture.
MAX_REACH = 1.8
MILLIMETRES_PER_METRE = 1000


def whole_surface(
    shape: Shape, kept: np.ndarray, frame: np.ndarray, metres_per_unit: float, stands: bool
) -> Surface:
    """Turn a shape that was read with its surface by `frame` (3, 3).

    Args:
        shape: With its `mesh` and `colours`, where it has them.
        kept: (N,), the rows that cleaning left.
        frame: The turn that the model's points have had.
        metres_per_unit, stands: For the `Surface`.
    """
    points = shape.rows[kept]
    centre = points.mean(0)
    as_saved, points = np.ptp(points, axis=0), (points - centre) @ frame
    radius = _lengths(points).max() or 1.0
    sides = np.ptp(points, axis=0)
    if not stands and as_saved.prod() < sides.prod():  # A cube has no principal axes to go by.
        sides[sides.argsort()] = np.sort(as_saved)
    size = sides * metres_per_unit * MILLIMETRES_PER_METRE
    colours = shape.colours
    if shape.mesh is None:
        chosen = shuffle_by_place(points / radius)[:MAX_SCAN_POINTS]
        vertices, faces = points[chosen] / radius, None
        colours = None if colours is None else colours[kept][chosen]
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            vertices = (shape.mesh.rows - centre) @ (frame / radius)
            vertices, faces, used = _visible_part(vertices, shape.mesh.faces)
        colours = None if colours is None else colours[used]
    return Surface(vertices.astype(np.float32), faces, colours, size, stands)


def _visible_part(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, ...]:
    """Keep the faces that are near and whole, and their vertices, which are also marked (N,)."""
    reach = _lengths(vertices)
    if not (near := reach < MAX_REACH).all():
        faces = faces[near[faces].all(1)]
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    if not used.all():
        vertices, faces = vertices[used], (np.cumsum(used) - 1)[faces]
    return vertices, np.ascontiguousarray(faces, np.int32), used


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
