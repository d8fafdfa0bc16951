"""Points from the formats that trimesh reads."""

import io
import logging
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.errors import InputError

from .columns import Extra, array_rows

logger = logging.getLogger(__name__)


def read_mesh(path: Path, count: int | None, extra: Extra | None = None) -> np.ndarray:
    """Return (count, 3) points on the file's faces or, with no faces or count, its vertices.

    With `extra`, return a PLY file's vertices with their colours or normals (N, 6).
    """
    import trimesh

    kind = path.suffix.lower()[1:]
    # Normals and colours that are not used here can raise numerical warnings.
    with warnings.catch_warnings(action="ignore"):
        scene = trimesh.load_scene(
            _open(path, kind),
            file_type=kind,
            resolver=trimesh.resolvers.FilePathResolver(str(path)),
            process=False,
            skip_materials=True,
            fix_texture=False,
            maintain_order=count is None,
        )
    for part in scene.geometry.values():
        _check_ply(part.metadata.get("_ply_raw", {}))
        if extra:
            return array_rows(_ply_records(part.metadata), extra)
    hint = "; if it is compressed, export it without Draco" if kind in ("glb", "gltf") else ""
    return _scene_points(scene, count, path, hint)


def trimesh_rows(geometry: Any, count: int | None, extra: Extra | None = None) -> np.ndarray:
    """Read a `Trimesh`, `PointCloud` or `Scene` as `read_mesh` reads a file."""
    import trimesh

    if not isinstance(geometry, trimesh.Trimesh | trimesh.PointCloud | trimesh.Scene):
        raise InputError(f"a {type(geometry).__name__} is not a path, an array or a trimesh object")
    if extra == "normals" and isinstance(geometry, trimesh.Trimesh):
        return np.c_[geometry.vertices, geometry.vertex_normals]
    if extra:
        if extra == "normals" or isinstance(geometry, trimesh.Scene):
            raise InputError(f"a {type(geometry).__name__} gives no {extra}")
        visual: Any = geometry.visual
        if visual.kind != "vertex":
            raise InputError(f"the model needs {extra} for each vertex")
        return np.c_[geometry.vertices, visual.vertex_colors[:, :3] / 255]
    scene = geometry if isinstance(geometry, trimesh.Scene) else trimesh.Scene(geometry)
    return _scene_points(scene, count, "The mesh")


def _scene_points(scene: Any, count: int | None, source: object, hint: str = "") -> np.ndarray:
    import trimesh

    clouds, triangles = [np.empty((0, 3))], []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        part = scene.geometry[name]
        vertices = np.asarray(part.vertices)
        if vertices.ndim != 2 or vertices.shape[1] != 3:
            raise InputError("the vertices are not 3D")
        with np.errstate(invalid="ignore"):
            vertices = vertices @ transform[:3, :3].T + transform[:3, 3]
        if count and isinstance(part, trimesh.Trimesh) and len(part.faces):
            triangles.append(vertices[part.faces])
        else:
            clouds.append(vertices)
    if not (count and triangles):
        return np.concatenate(clouds)

    corners = np.concatenate(triangles)  # (F, 3, 3)
    finite = np.isfinite(corners).all(axis=(1, 2))
    surface = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners[finite]), process=False)
    if not finite.any() or not surface.area > 0:
        raise InputError(f"the mesh has no surface area{hint}")
    if not finite.all():
        logger.warning("%s: dropped %d faces with NaN or infinite corners", source, (~finite).sum())
    return trimesh.sample.sample_surface(surface, count, seed=0)[0]


def _ply_records(metadata: dict[str, Any]) -> np.ndarray:
    if "_ply_raw" not in metadata:
        raise InputError("of the mesh formats, only PLY gives colours and normals")
    data = metadata["_ply_raw"]["vertex"]["data"]
    if isinstance(data, dict):  # As trimesh gives a text file.
        layout = [(name, column.dtype) for name, column in data.items()]
        return np.rec.fromarrays([column.ravel() for column in data.values()], layout)
    return data


def _open(path: Path, kind: str) -> io.BytesIO:
    """Return the file's content, guarding against what trimesh would misread without a word."""
    data = path.read_bytes()
    binary_stl = kind == "stl" and len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
    if kind in ("ply", "glb", "gltf") or binary_stl:
        return io.BytesIO(data)

    # Only names and comments can be outside ASCII, so their encoding does not matter.
    text = data.decode("utf-8-sig", errors="replace")
    if kind == "obj":
        # trimesh skips a vertex or face that is indented or has a tab after its keyword.
        text = re.sub(r"(?m)^ +|#.*", "", text.replace("\t", " "))
        if re.search(r"\nf .*-", text):
            text = _absolute_indices(text)
    elif kind == "off":
        _check_off(text)
    elif "endsolid" not in text.rstrip().rpartition("\n")[2].lower():
        raise InputError("truncated: neither a whole binary STL nor text that ends in 'endsolid'")
    return io.BytesIO(text.encode())


def _absolute_indices(text: str) -> str:
    """Rewrite negative OBJ indices, which trimesh counts from the file's end, not their line."""
    lines, vertices = text.split("\n"), 0
    for number, line in enumerate(lines):
        if line.startswith("v "):
            vertices += 1
        elif line.startswith("f "):
            indices = [int(corner.partition("/")[0]) for corner in line.split()[1:]]
            lines[number] = "f " + " ".join(str(i if i > 0 else vertices + 1 + i) for i in indices)
    return "\n".join(lines)


def _check_off(text: str) -> None:
    """Raise unless the file has the vertices and faces that its header announces."""
    body = re.sub(r"#.*", "", text).partition("OFF")[2]
    rows = [line for line in body.splitlines() if line.strip()]
    if not rows:
        raise InputError("no OFF header with vertex and face counts")
    vertices, faces = map(int, rows[0].split()[:2])
    if len(rows) <= vertices + faces:
        raise InputError(f"truncated: found {len(rows) - 1} of {vertices + faces} rows")
    last = rows[vertices + faces].split()
    if faces and len(last) <= int(last[0]):
        raise InputError("truncated: the last face is incomplete")


def _check_ply(elements: dict[str, Any]) -> None:
    """Raise unless trimesh found the vertices and faces that a PLY header announces."""
    for name in ("vertex", "face"):
        if expected := elements.get(name, {}).get("length"):
            data = elements[name]["data"]
            found = min(map(len, data.values()), default=0) if isinstance(data, dict) else len(data)
            if found < expected:
                raise InputError(f"truncated: found {found} of {expected} {name} rows")
