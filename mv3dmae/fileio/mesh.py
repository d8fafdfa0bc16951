"""Placing a mesh's parts, and sampling its surface."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mv3dmae.errors import InputError

from .geometry import Extra, Geometry
from .limits import check_mesh

logger = logging.getLogger(__name__)

FACES_AT_ONCE = 2**18
# A part, and the transforms (K, 4, 4) of its instances.
Placed = tuple[Geometry, np.ndarray]


def assemble(parts: Sequence[Placed], extra: Extra | None = None) -> Geometry:
    """Join every instance of every part into one mesh, in order."""
    num_rows = sum(len(part.rows) * len(transforms) for part, transforms in parts)
    num_faces = sum(len(part.faces) * len(transforms) for part, transforms in parts)
    check_mesh(num_rows, num_faces)
    rows = np.empty((num_rows, 6 if extra else 3))
    faces = np.empty((num_faces, 3), np.int32)
    row = face = 0
    for part, transforms in parts:
        for transform in transforms:
            rows[row : row + len(part.rows)] = transform_rows(part.rows, transform, extra)
            faces[face : face + len(part.faces)] = part.faces + row
            row += len(part.rows)
            face += len(part.faces)
    return Geometry(rows, faces)


def transform_rows(rows: np.ndarray, transform: np.ndarray, extra: Extra | None) -> np.ndarray:
    """Apply a transform (4, 4) to points (N, 3 or 6), and to their normals."""
    linear, rest = transform[:3, :3], rows[:, 3:]
    with np.errstate(invalid="ignore", divide="ignore"):
        if extra == "normals":
            rest = rest @ np.linalg.pinv(linear)
            rest /= np.linalg.norm(rest, axis=1, keepdims=True)
        return np.hstack([rows[:, :3] @ linear.T + transform[:3, 3], rest])


def sample_surface(mesh: Geometry, count: int, source: object) -> np.ndarray:
    """Draw (count, 3) points by area, the same for the same mesh."""
    return sample_faces(mesh, count, source)[0][:, :3]


def sample_faces(
    mesh: Geometry, count: int, source: object = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows (count, C) and their faces (count,); broken faces of a `source` are logged.

    These are the draws of `trimesh.sample.sample_surface`, in a tenth of its memory.
    """
    vertices = np.asarray(mesh.rows[:, :3], np.float64)
    areas = face_areas(vertices, mesh.faces)
    broken = ~np.isfinite(areas)
    areas[broken] = 0
    cumulative = areas.cumsum()
    if not cumulative[-1] > 0:
        raise InputError("the mesh has no surface area")
    if broken.any() and source:
        logger.warning("%s: dropped %d faces with NaN or infinite corners", source, broken.sum())

    rng = np.random.default_rng(0)
    faces = cumulative.searchsorted(rng.random(count) * cumulative[-1])
    corners = np.asarray(mesh.rows[mesh.faces[faces]], np.float64)
    weights = rng.random((count, 2, 1))
    outside = weights.sum(axis=(1, 2)) > 1
    weights[outside] = 1 - weights[outside]
    return ((corners[:, 1:] - corners[:, :1]) * weights).sum(1) + corners[:, 0], faces


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return the areas (F,) of triangles (F, 3) with corners among vertices (N, 3)."""
    chunks = np.split(faces, range(FACES_AT_ONCE, len(faces), FACES_AT_ONCE))
    return np.concatenate([_areas(vertices[chunk]) for chunk in chunks])


def check_trimesh(geometry: Any) -> None:
    import trimesh

    if not isinstance(geometry, trimesh.Trimesh | trimesh.PointCloud | trimesh.Scene):
        raise InputError(f"a {type(geometry).__name__} is not a path, an array or a trimesh object")


def trimesh_rows(geometry: Any, count: int | None, extra: Extra | None = None) -> np.ndarray:
    """Read a `Trimesh`, `PointCloud` or `Scene` as `read_rows` reads a file."""
    import trimesh

    check_trimesh(geometry)
    if extra == "normals" and isinstance(geometry, trimesh.Trimesh):
        return np.c_[geometry.vertices, geometry.vertex_normals]
    if extra:
        if extra == "normals" or isinstance(geometry, trimesh.Scene):
            raise InputError(f"a {type(geometry).__name__} gives no {extra}")
        visual: Any = geometry.visual
        if visual.kind != "vertex":
            raise InputError(f"the model needs {extra} for each vertex")
        return np.c_[geometry.vertices, visual.vertex_colors[:, :3] / 255]
    mesh = from_scene(geometry)
    return sample_surface(mesh, count, "The mesh") if count and len(mesh.faces) else mesh.rows


def from_scene(scene: Any, *, coloured: bool = False) -> Geometry:
    """Assemble a trimesh object; if `coloured`, with its colours where every part has some."""
    import trimesh

    scene = scene if isinstance(scene, trimesh.Scene) else trimesh.Scene(scene)
    colours = {name: _colours_of(part) for name, part in scene.geometry.items() if coloured}
    coloured = coloured and all(values is not None for values in colours.values())
    parts = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        part = scene.geometry[name]
        vertices = np.asarray(part.vertices)
        if vertices.ndim != 2 or vertices.shape[1] != 3:
            raise InputError("the vertices are not 3D")
        faces = part.faces if isinstance(part, trimesh.Trimesh) else ()
        rows = np.c_[vertices, colours[name]] if coloured else vertices
        parts.append((Geometry(rows, np.reshape(faces, (-1, 3))), transform[None]))
    return assemble(parts, "colours" if coloured else None)


def _colours_of(part: Any) -> np.ndarray | None:
    # trimesh raises all kinds of errors for a path, or a material without a colour or a texture.
    with suppress(Exception):
        visual = part.visual.to_color() if part.visual.kind == "texture" else part.visual
        if visual.kind:
            return np.broadcast_to(visual.vertex_colors, (len(part.vertices), 4))[:, :3] / 255
    return None


def _areas(corners: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        return np.linalg.norm(normals, axis=1) / 2
