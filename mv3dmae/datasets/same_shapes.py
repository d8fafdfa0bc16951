"""Comparing two files' geometry. Worker processes run this, so it imports no model."""

from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.geometry import Request
from mv3dmae.fileio.mesh import sample_faces
from mv3dmae.fileio.points import is_measured, read_geometry
from mv3dmae.ops.congruence import Samples, Sheet, coincide, same_points
from mv3dmae.ops.discs import fit_discs
from mv3dmae.ops.registration import Cloud, as_cloud, overlays
from mv3dmae.structures.surface import MIN_DENSE_POINTS

SAMPLES, MIN_POINTS = 16_384, 16
# In spacings: the misfit of a motion that is worth polishing, and how far it may trail the best.
ROUGH_MISFIT, TRAILING = 1.35, 1.2


def read_cloud(path: Path) -> tuple[Cloud, int, float | None] | InputError:
    """Return a file's `Cloud`, its number of samples and any unit in metres; or why not."""
    try:
        samples, unit = _read_samples(path)
    except InputError as error:
        return InputError(*error.args)
    return as_cloud(samples.points), len(samples.points), unit


def same_shape(first: Path, a: Cloud, second: Path, b: Cloud) -> bool | None:
    """Return None if two files differ, and else whether one is only the other's mirror image."""
    motions = overlays(a, b, mirror=True)
    if motions[0].misfit > ROUGH_MISFIT:
        return None
    close = [m for m in motions if m.misfit < TRAILING * max(motions[0].misfit, 1)]
    try:
        ours, theirs = _with_normals(first), _with_normals(second)
    except InputError:  # It has changed since it was first read.
        return None
    if ours.normals is None and theirs.normals is None:  # Too sparse to show a surface.
        return same_points(a.place(ours.points), b.place(theirs.points), motions[0])
    sheets = Sheet(ours, a), Sheet(theirs, b)
    # A symmetric shape matches both ways, and is no mirror image.
    for motion in sorted(close, key=lambda motion: motion.mirrors):
        pair = sheets
        if sheets[1].normals is None:  # Only a target's normals can polish a motion.
            pair, motion = sheets[::-1], motion.inverted()
        if coincide(*pair, motion):
            return motion.mirrors
    return None


def _with_normals(path: Path) -> Samples:
    samples = _read_samples(path)[0]
    if samples.normals is None and len(samples.points) >= MIN_DENSE_POINTS:
        return Samples(samples.points, fit_discs(samples.points - samples.points[0]).normals)
    return samples


def _read_samples(path: Path) -> tuple[Samples, float | None]:
    found = read_geometry(path, Request(sample=True))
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
    return Samples(points, normals), found.metres_per_unit
