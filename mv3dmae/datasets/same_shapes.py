"""Comparing two files' geometry. Worker processes run this, so it imports no model."""

from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.mesh import sample_faces
from mv3dmae.fileio.points import is_measured, read_geometry
from mv3dmae.ops.congruence import Samples, Sheet, coincide, same_points
from mv3dmae.ops.discs import fit_discs
from mv3dmae.ops.registration import Cloud, as_cloud, overlays
from mv3dmae.structures.surface import MIN_DENSE_POINTS

SAMPLES, MIN_POINTS = 16_384, 16
# In spacings: the misfit of a motion that is worth polishing, and how far it may trail the best.
ROUGH_MISFIT, TRAILING = 1.35, 1.2
# Of a `Cloud`'s spreads: a thin one, the ratio that meshing may cause in it, and none at all.
THIN, SAME_THICKNESS, FLAT = 0.1, 1.045, 0.0003
Columns = tuple[str, ...]


def read_cloud(path: Path, columns: Columns) -> tuple[Cloud, int, float | None] | InputError:
    """Return a file's `Cloud`, its number of samples and any unit in metres; or why not."""
    try:
        samples = _sample(found := _read(path, columns), path)
    except InputError as error:
        return InputError(*error.args)
    return as_cloud(samples.points), len(samples.points), found.metres_per_unit


def same_shape(first: Path, a: Cloud, second: Path, b: Cloud, columns: Columns) -> bool | None:
    """Return None if two files differ, and else whether one is only the other's mirror image."""
    motions = overlays(a, b, mirror=True)
    if motions[0].misfit > ROUGH_MISFIT:
        return None
    close = [m for m in motions if m.misfit < TRAILING * max(motions[0].misfit, 1)]
    try:
        one, other = _read(first, columns), _read(second, columns)
        ours, theirs = _with_normals(_sample(one, first)), _with_normals(_sample(other, second))
    except InputError:  # It has changed since it was first read.
        return None
    if ours.normals is None and theirs.normals is None:  # Too sparse to show a surface.
        return same_points(a.place(ours.points), b.place(theirs.points), motions[0])
    if len(one.faces) and len(other.faces) and _differ_in_thickness(a, b):
        return None
    sheets = Sheet(ours, a), Sheet(theirs, b)
    # A symmetric shape matches both ways, and is no mirror image.
    for motion in sorted(close, key=lambda motion: motion.mirrors):
        pair = sheets
        if sheets[1].normals is None:  # Only a target's normals can polish a motion.
            pair, motion = sheets[::-1], motion.inverted()
        if coincide(*pair, motion):
            return None if _differ_in_holes(one, other) else motion.mirrors
    return None


def _differ_in_thickness(a: Cloud, b: Cloud) -> bool:
    """A rod's or a plate's thickness can differ by much, and still lie within the tolerance."""
    low, high = np.sort([a.signature[:3], b.signature[:3]], axis=0)
    return bool(((high < THIN) & (high > SAME_THICKNESS * low + FLAT)).any())


def _differ_in_holes(*shapes: Geometry) -> bool:
    """A solid's Euler characteristic counts its holes, however small they are."""
    import trimesh

    if not all(len(shape.faces) for shape in shapes):
        return False
    a, b = (trimesh.Trimesh(shape.rows[:, :3], shape.faces) for shape in shapes)
    return a.euler_number != b.euler_number and a.is_watertight and b.is_watertight


def _read(path: Path, columns: Columns) -> Geometry:
    return read_geometry(path, Request(sample=True, columns=columns))


def _with_normals(samples: Samples) -> Samples:
    if samples.normals is None and len(samples.points) >= MIN_DENSE_POINTS:
        return Samples(samples.points, fit_discs(samples.points - samples.points[0]).normals)
    return samples


def _sample(found: Geometry, path: Path) -> Samples:
    normals = None
    if len(found.faces):
        try:
            points, faces = sample_faces(found, SAMPLES)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        corners = found.rows[found.faces[faces]].astype(np.float64)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    else:
        points = found.rows[is_measured(found.rows)].astype(np.float64)
        chosen = np.random.default_rng(0).choice(len(points), min(len(points), SAMPLES), False)
        points = points[chosen]
    if len(points) < MIN_POINTS:
        raise InputError(f"{path}: has too few points to compare.")
    return Samples(points, normals)
