"""3MF files, through lib3mf: every item of the build."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_archive, check_mesh
from mv3dmae.fileio.mesh import assemble

from .extras import require

# In the order of lib3mf's ModelUnit: micrometre, millimetre, centimetre, inch, foot and metre.
METRES = (1e-6, 1e-3, 1e-2, 0.0254, 0.3048, 1.0)
# The transforms (K, 4, 4) of each mesh, by its resource's id.
Instances = dict[int, np.ndarray]


def read_3mf(path: Path, request: Request) -> Geometry:
    require("lib3mf", "cad")
    import lib3mf

    if request.extra:
        raise InputError(f"the model needs {request.extra}, which are not read from 3MF")
    with ZipFile(path) as archive:
        check_archive(archive)
    model = lib3mf.get_wrapper().CreateModel()
    reader = model.QueryReader("3mf")
    try:
        reader.ReadFromFile(str(path))
    except UnicodeEncodeError:  # lib3mf takes only UTF-8 names, and is slow to take bytes.
        reader.ReadFromBuffer(path.read_bytes())
    items = [(i.GetObjectResource(), i.GetObjectTransform()) for i in _each(model.GetBuildItems())]
    instances = _place(model, items, {})
    parts = [(_mesh(model.GetMeshObjectByID(id_)), placed) for id_, placed in instances.items()]
    return replace(assemble(parts), metres_per_unit=METRES[int(model.GetUnit())])


def _each(iterator: Any) -> Iterator[Any]:
    while iterator.MoveNext():
        yield iterator.GetCurrent()


def _place(model: Any, items: Iterable[tuple[Any, Any]], known: dict[int, Instances]) -> Instances:
    """Resolve objects with their transforms into meshes; `known` keeps those already resolved."""
    placed, count = defaultdict(list), 0
    for item, stored in items:
        if (id_ := item.GetResourceID()) not in known:
            known[id_] = _resolve(model, item, known)
        count += sum(map(len, known[id_].values()))
        check_mesh(instances=count)
        transform = np.vstack([np.array(stored.Fields).T, [0, 0, 0, 1]])
        for mesh, transforms in known[id_].items():
            placed[mesh].append(transform @ transforms)
    return {mesh: np.concatenate(transforms) for mesh, transforms in placed.items()}


def _resolve(model: Any, item: Any, known: dict[int, Instances]) -> Instances:
    if item.IsMeshObject():
        return {item.GetResourceID(): np.eye(4)[None]}
    if not item.IsComponentsObject():
        raise InputError("holds an implicit volume, which cannot be read; export it as a mesh")
    group = model.GetComponentsObjectByID(item.GetResourceID())
    components = map(group.GetComponent, range(group.GetComponentCount()))
    return _place(model, [(c.GetObjectResource(), c.GetTransform()) for c in components], known)


def _mesh(mesh: Any) -> Geometry:
    if mesh.BeamLattice().GetBeamCount():
        raise InputError("holds a beam lattice, which cannot be read; export it as a mesh")
    check_mesh(mesh.GetVertexCount(), mesh.GetTriangleCount())
    vertices = np.frombuffer(b"".join(mesh.GetVertices()), np.float32)
    faces = np.frombuffer(b"".join(mesh.GetTriangleIndices()), np.uint32)
    return Geometry(vertices.reshape(-1, 3), faces.reshape(-1, 3))
