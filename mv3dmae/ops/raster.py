"""Z-buffers for triangles and discs, on a CPU.

Places are in pixels: column, row, and nearness to the camera. A pixel's centre is at a half.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from .jit import cached_jit

# A disc that is seen edge on is drawn as if tilted only this far, so that it still has an area.
LEAST_FACING = 0.25
# A disc's weight at its rim, so that a pixel that only rims reach still has a normal.
RIM_WEIGHT = 1e-3
# The outline keeps the pixels around which this share is covered, within this many radii.
LEAST_COVER, TRIM_WINDOW = 0.8, 0.7
SPARSE_RADIUS = 0.6


class Buffers(NamedTuple):
    """What each pixel shows.

    Attributes:
        nearness: (S, S), minus infinity in the background.
        normals: (S, S, 3), of any length, and facing the camera.
        colours: (S, S, C), where C is 3, or 0 for a surface without any.
    """

    nearness: np.ndarray
    normals: np.ndarray
    colours: np.ndarray


def draw_triangles(
    places: np.ndarray, faces: np.ndarray, colours: np.ndarray | None, size: int
) -> Buffers:
    """Draw flat, two-sided faces (F, 3) of float32 vertices (N, 3), blending colours (N, 3)."""
    colours = _or_none(colours)
    buffers = _blank(size, colours)
    shown = np.full((size, size), -1, np.int32)
    _cover_triangles(places, faces, buffers.nearness, shown)
    _describe_triangles(places, faces, colours, shown, buffers.normals, buffers.colours)
    return buffers


def draw_discs(
    places: np.ndarray,
    normals: np.ndarray | None,
    radii: np.ndarray,
    colours: np.ndarray | None,
    size: int,
    *,
    trim: bool = True,
) -> Buffers:
    """Draw float32 discs (N, 3), (N, 3) and (N,), blending those that overlap at the front.

    Discs are wide enough to close the gaps between points, so they overhang the true outline.
    `trim` takes that rim off. Without `normals`, they face the camera.
    """
    if normals is None:
        normals = np.tile(np.array([0, 0, 1], np.float32), (len(places), 1))
    colours = _or_none(colours)
    buffers = _blank(size, colours)
    sums = np.zeros((size, size, 2), np.float32)
    for blend in (False, True):
        _splat_discs(places, normals, radii, colours, blend, sums, *buffers)
    weights = sums[..., 0]
    covered = weights > 0
    if trim:
        window = 2 * int(np.median(radii) * TRIM_WINDOW) + 1
        covered &= uniform_filter(covered.astype(np.float32), window) > LEAST_COVER
    buffers.nearness[~covered] = -np.inf
    np.divide(sums[..., 1], weights, out=buffers.nearness, where=covered)
    np.divide(buffers.colours, weights[..., None], out=buffers.colours, where=covered[..., None])
    return buffers


def draw_sparse(
    places: np.ndarray, radii: np.ndarray, colours: np.ndarray | None, size: int
) -> Buffers:
    """Draw points too sparse for normals as small splats, lit by the slope of their depth."""
    buffers = draw_discs(places, None, radii * np.float32(SPARSE_RADIUS), colours, size)
    covered = np.isfinite(buffers.nearness)
    layers = np.stack([np.where(covered, buffers.nearness, 0), covered]).astype(np.float32)
    window = 2 * int(np.median(radii) * SPARSE_RADIUS) + 1
    sums, weights = uniform_filter(uniform_filter(layers, window, axes=(1, 2)), window, axes=(1, 2))
    down, across = np.gradient(sums / weights.clip(1e-4))
    buffers.normals[:] = np.dstack([-across, -down, np.ones_like(down)])
    return buffers


def _or_none(colours: np.ndarray | None) -> np.ndarray:
    return np.empty((0, 0), np.float32) if colours is None else colours


def _blank(size: int, colours: np.ndarray) -> Buffers:
    return Buffers(
        np.full((size, size), -np.inf, np.float32),
        np.zeros((size, size, 3), np.float32),
        np.zeros((size, size, colours.shape[1]), np.float32),
    )


@cached_jit
def _cover_triangles(
    places: np.ndarray, faces: np.ndarray, nearness: np.ndarray, shown: np.ndarray
) -> None:
    size = len(nearness)
    for face in range(len(faces)):
        # From top to bottom, so that two faces compute their common edge alike and leave no gap.
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if places[a, 1] > places[b, 1]:
            a, b = b, a
        if places[b, 1] > places[c, 1]:
            b, c = c, b
        if places[a, 1] > places[b, 1]:
            a, b = b, a
        first = max(math.ceil(places[a, 1] - 0.5), 0)
        for row in range(first, min(math.ceil(places[c, 1] - 0.5), size)):
            y = row + 0.5
            left, left_z = _on_edge(places, a, c, y)
            upper, lower = (a, b) if y < places[b, 1] else (b, c)
            right, right_z = _on_edge(places, upper, lower, y)
            if left > right:
                left, left_z, right, right_z = right, right_z, left, left_z
            slope = (right_z - left_z) / max(right - left, 1e-9)
            for column in range(max(math.ceil(left - 0.5), 0), min(math.ceil(right - 0.5), size)):
                z = left_z + (column + 0.5 - left) * slope
                if z > nearness[row, column]:
                    nearness[row, column] = z
                    shown[row, column] = face


@cached_jit
def _on_edge(places: np.ndarray, upper: int, lower: int, y: float) -> tuple[float, float]:
    """Return the column and the nearness at which an edge crosses the height `y`."""
    share = (y - places[upper, 1]) / (places[lower, 1] - places[upper, 1])
    column = places[upper, 0] + share * (places[lower, 0] - places[upper, 0])
    return column, places[upper, 2] + share * (places[lower, 2] - places[upper, 2])


@cached_jit
def _describe_triangles(
    places: np.ndarray,
    faces: np.ndarray,
    colours: np.ndarray,
    shown: np.ndarray,
    out_normals: np.ndarray,
    out_colours: np.ndarray,
) -> None:
    for row in range(len(shown)):
        for column in range(len(shown)):
            face = shown[row, column]
            if face < 0:
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            ux, uy, uz = _difference(places, b, a)
            vx, vy, vz = _difference(places, c, a)
            area = ux * vy - uy * vx
            side = 1.0 if area >= 0 else -1.0
            out_normals[row, column, 0] = side * (uy * vz - uz * vy)
            out_normals[row, column, 1] = side * (uz * vx - ux * vz)
            out_normals[row, column, 2] = side * area
            x, y = column + 0.5 - places[a, 0], row + 0.5 - places[a, 1]
            for channel in range(colours.shape[1]):
                along_u = (x * vy - y * vx) * (colours[b, channel] - colours[a, channel])
                along_v = (ux * y - uy * x) * (colours[c, channel] - colours[a, channel])
                change = (along_u + along_v) / area if area else 0.0
                out_colours[row, column, channel] = min(max(colours[a, channel] + change, 0), 1)


@cached_jit
def _difference(places: np.ndarray, end: int, start: int) -> tuple[float, float, float]:
    x = places[end, 0] - places[start, 0]
    y = places[end, 1] - places[start, 1]
    return x, y, places[end, 2] - places[start, 2]


@cached_jit
def _splat_discs(
    places: np.ndarray,
    normals: np.ndarray,
    radii: np.ndarray,
    colours: np.ndarray,
    blend: bool,
    sums: np.ndarray,
    nearness: np.ndarray,
    out_normals: np.ndarray,
    out_colours: np.ndarray,
) -> None:
    """Find the front; or, with `blend`, add up weights and nearness (S, S, 2) just behind it."""
    size = len(nearness)
    for disc in range(len(places)):
        x, y, radius = places[disc, 0], places[disc, 1], radii[disc]
        side = 1.0 if normals[disc, 2] >= 0 else -1.0
        facing = side * max(abs(normals[disc, 2]), LEAST_FACING)
        slope_x, slope_y = -normals[disc, 0] / facing, -normals[disc, 1] / facing
        columns = range(max(math.ceil(x - radius - 0.5), 0), min(int(x + radius + 0.5), size))
        for row in range(max(math.ceil(y - radius - 0.5), 0), min(int(y + radius + 0.5), size)):
            for column in columns:
                dx, dy = column + 0.5 - x, row + 0.5 - y
                dz = slope_x * dx + slope_y * dy
                inside = 1 - (dx * dx + dy * dy + dz * dz) / (radius * radius)
                z = places[disc, 2] + dz
                if inside <= 0:
                    continue
                if not blend:
                    nearness[row, column] = max(nearness[row, column], z)
                elif z > nearness[row, column] - radius:
                    weight = inside**4 + RIM_WEIGHT
                    sums[row, column, 0] += weight
                    sums[row, column, 1] += weight * z
                    for axis in range(3):
                        out_normals[row, column, axis] += weight * side * normals[disc, axis]
                    for channel in range(colours.shape[1]):
                        out_colours[row, column, channel] += weight * colours[disc, channel]
