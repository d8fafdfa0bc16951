"""STL files, through trimesh."""

import io
import warnings
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import lacks
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_mesh

HEADER_BYTES, FACE_BYTES = 84, 50


def read_stl(path: Path, request: Request) -> Geometry:
    # `trimesh.load` merges the vertices of a file with several solids, even when told not to.
    from trimesh.exchange.stl import load_stl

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
        data = data.decode("ascii", errors="ignore").replace("\r", "\n").encode()
    else:
        raise InputError("truncated: neither a whole binary STL nor text that ends in 'endsolid'")
    with warnings.catch_warnings(action="ignore"):  # About the normals, which are not used.
        found = load_stl(io.BytesIO(data))
    solids = found["geometry"].values() if "geometry" in found else [found]
    rows = np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
    return Geometry(rows, np.arange(len(rows)).reshape(-1, 3))
