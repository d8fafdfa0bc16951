"""The steps of cleaning, in order. Each only marks points, so a clean cloud passes unchanged."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.mesh import face_areas, sample_faces
from mv3dmae.fileio.points import Shape, finite_rows
from mv3dmae.structures.geometry import UpAxis, normalize, to_z_up
from mv3dmae.structures.left_out import Cause

from .cells import occupied_cells
from .density import crowded_points
from .ground import find_ground
from .strays import object_strays, room_strays
from .units import Unit, metres_per_unit

# Density is counted within this share of an object's radius, or so many metres of a room.
OBJECT_REACH, ROOM_REACH = 0.1, 0.4
# Thinning leaves what the models are used to: points on an object, or within that reach in a room.
MIN_OBJECT_POINTS, MIN_ROOM_DENSITY = 1024, 500
# A cloud is a line if it is thinner than this share of its length. Lidar poles are 0.03.
MIN_THICKNESS = 0.003
SAMPLES_PER_CELL, MAX_MESH_SAMPLES = 3, 5_000_000


def clean_shape(shape: Shape, up: UpAxis, source: object, *, clean: bool = True) -> np.ndarray:
    """Return the `Cause` (N,) of each row of an object.

    A mesh, or any shape without `clean`, loses only the rows that are not finite.

    Raises:
        InputError: What is left of a cloud is no more than a line.
    """
    scan = _Scan(shape, up, source, clean)
    scan.mark(Cause.STRAYS, object_strays)
    if scan.mark(Cause.GROUND, lambda points: find_ground(normalize(points))):
        scan.mark(Cause.STRAYS, object_strays)  # Those that only the ground tied to the object.
    scan.refuse_line()
    scan.mark(Cause.CROWDED, _crowded_on_object)
    return scan.causes


def clean_scene(
    shape: Shape, up: UpAxis, source: object, *, units: Unit | None = None, clean: bool = True
) -> tuple[np.ndarray, float]:
    """Return the `Cause` (N,) of each row of a scene, as `clean_shape` does, and its unit in m."""
    scan = _Scan(shape, up, source, clean)
    scale = metres_per_unit(scan.points, units, shape.metres_per_unit, source)
    scan.mark(Cause.STRAYS, lambda points: room_strays(points * scale))
    scan.refuse_line()
    scan.mark(Cause.CROWDED, lambda points: _crowded_in_room((points - points.mean(0)) * scale))
    return scan.causes, scale


def clean_scene_cells(
    shape: Shape,
    up: UpAxis,
    source: object,
    side: float,
    *,
    units: Unit | None = None,
    clean: bool = True,
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """Thin a scene to cubes of a `side` in metres, and clean those in place of its points.

    Returns:
        The causes (N,) and the unit as from `clean_scene`, each kept row's cube (N,), and the mean
        (M, C) of the rows in each cube, z up.
    """
    scan = _Scan(shape, up, source, clean)
    scale = metres_per_unit(scan.points, units, shape.metres_per_unit, source)
    count = len(shape.rows)
    if shape.mesh is not None:  # A wall may be two triangles.
        shape = _with_samples(shape, side / scale)
        scan = _Scan(shape, up, source, clean)
    kept = scan.causes == Cause.KEPT
    centre = np.median(scan.points[:: -(-len(scan.points) // 100_000)], axis=0)
    owners, counts, means = occupied_cells(scan.points, side / scale, centre)
    colours = [np.bincount(owners, column[kept]) / counts for column in shape.rows[:, 3:].T]
    means = np.column_stack([means, *colours])

    scan.points = means[:, :3]
    strays = room_strays(means[:, :3] * scale) if scan.cleans else np.zeros(len(means), bool)
    scan.refuse_line()
    scan.causes[kept] = np.where(strays, Cause.STRAYS, Cause.KEPT).astype(np.uint8)[owners]
    cells = np.zeros(len(kept), np.int32)
    cells[kept] = (np.cumsum(~strays, dtype=np.int32) - 1)[owners]
    return scan.causes[:count], scale, cells[:count], means[~strays]


def _with_samples(shape: Shape, side: float) -> Shape:
    """Follow a mesh's vertices with enough points of its faces to fill every cube of a `side`."""
    assert shape.mesh is not None
    mesh = replace(shape.mesh, rows=shape.rows)
    area = np.nansum(face_areas(shape.rows[:, :3], mesh.faces))
    count = int(min(SAMPLES_PER_CELL * area / side**2, MAX_MESH_SAMPLES))
    return replace(shape, rows=np.r_[shape.rows, sample_faces(mesh, count)[0]])


class _Scan:
    """The `causes` (N,) of a shape's rows, and the z-up `points` (M, 3) that are still kept."""

    def __init__(self, shape: Shape, up: UpAxis, source: object, clean: bool) -> None:
        self.source, self.is_mesh = source, shape.is_mesh
        self.cleans = clean and not shape.is_mesh
        finite = finite_rows(shape.rows, source)
        self.causes = np.where(finite, Cause.KEPT, Cause.NOT_FINITE).astype(np.uint8)
        self.points = to_z_up(shape.rows[:, :3] if finite.all() else shape.rows[finite, :3], up)
        if not (self.is_mesh or self.points.any()):
            raise InputError(f"{source}: every point is at 0 0 0, so nothing was measured.")
        self.mark(Cause.ZEROS, _missing_returns)

    def mark(self, cause: Cause, find: Callable[[np.ndarray], np.ndarray]) -> bool:
        """Leave out the points that `find` marks, and say whether there were any."""
        if not (self.cleans and (found := find(self.points)).any()):
            return False
        self.causes[np.flatnonzero(self.causes == Cause.KEPT)[found]] = cause
        self.points = self.points[~found]
        return True

    def refuse_line(self) -> None:
        if self.is_mesh:
            return
        offsets = self.points - self.points[0]  # So that equal points differ by exactly nothing.
        offsets -= offsets.mean(0)
        _, across, along = np.linalg.eigvalsh(offsets.T @ offsets)
        if across <= MIN_THICKNESS**2 * along:
            place = "on one line" if along else "in one place"
            raise InputError(f"{self.source}: its points lie {place}, so it has no shape.")


def _missing_returns(points: np.ndarray) -> np.ndarray:
    """One point at the origin may be a true one, as in a scan that was moved to start there."""
    zeros = (points[:, 0] == 0) & (points[:, 1] == 0) & (points[:, 2] == 0)
    return zeros if np.count_nonzero(zeros) > 1 else np.zeros_like(zeros)


def _crowded_on_object(points: np.ndarray) -> np.ndarray:
    return crowded_points(normalize(points), reach=OBJECT_REACH, min_points=MIN_OBJECT_POINTS)


def _crowded_in_room(points: np.ndarray) -> np.ndarray:
    return crowded_points(points, reach=ROOM_REACH, min_density=MIN_ROOM_DENSITY)
