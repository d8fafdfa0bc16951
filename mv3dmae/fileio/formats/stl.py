"""STL files, through trimesh."""

import io
import warnings
from pathlib import Path

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import lacks
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_mesh
from mv3dmae.fileio.mesh import from_scene

HEADER_BYTES, FACE_BYTES = 84, 50


def read_stl(path: Path, request: Request) -> Geometry:
    import trimesh

    if request.extra:
        raise lacks(request.extra)
    data = path.read_bytes()
    count = int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    size = HEADER_BYTES + FACE_BYTES * count
    if size <= len(data) < size + FACE_BYTES:
        check_mesh(faces=count)
        data = data[:size]
    elif b"endsolid" in data.rstrip(b"\0\x1a\r\n\t ").rpartition(b"\n")[2].lower():
        # Only names can be outside ASCII, so their encoding does not matter.
        data = data.decode("ascii", errors="ignore").encode()
    else:
        raise InputError("truncated: neither a whole binary STL nor text that ends in 'endsolid'")
    with warnings.catch_warnings(action="ignore"):  # About the normals, which are not used.
        return from_scene(trimesh.load_scene(io.BytesIO(data), file_type="stl", process=False))
