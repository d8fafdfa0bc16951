"""OFF files, with their variants for colours and normals."""

import re
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import colour_scale, lacks
from mv3dmae.fileio.geometry import Geometry, Request

from .polygons import triangulate
from .ragged import Ragged, parse_rows, spans
from .textures import vertex_colours

# ModelNet glues the counts to the keyword.
_HEADER = re.compile(rb"\W*([A-Z]*)OFF\s*(\d+)[ \t]+(\d+)[ \t]*(\d*)[^\r\n]*")


def read_off(path: Path, request: Request) -> Geometry:
    text = re.sub(rb"#(?<!1\.#)[^\r\n]*", b"", path.read_bytes().rstrip(b"\0\x1a"))
    if not (header := _HEADER.match(text)):
        raise InputError("no header of a 3D text OFF file, with vertex and face counts")
    num_vertices, num_rows = int(header[2]), int(header[2]) + int(header[3])
    lines = [line for line in text[header.end() :].splitlines() if line.strip()]
    if len(lines) < num_rows:
        raise InputError(f"truncated: found {len(lines)} of {num_rows} rows")
    if len(lines) > num_rows + int(header[4] or 0):  # Edges may follow the faces.
        raise InputError("holds more data than its header declares")
    vertices, faces = parse_rows(lines[:num_vertices]), parse_rows(lines[num_vertices:num_rows])
    rows = vertices.columns(0, 3, "vertex")
    sizes = faces.columns(0, 1, "face")[:, 0].astype(np.int64)
    faces.columns(sizes, 1, "face")  # Its last corner.
    polygons = Ragged(faces.values[spans(faces.starts + 1, sizes)], sizes)
    triangles, owners = triangulate(rows, polygons)

    has_normals = b"N" in header[1]
    first_colour = 6 if has_normals else 3
    if request.extra == "normals" and has_normals:
        rows = vertices.columns(0, 6, "vertex")
    elif request.extra == "colours" and (vertices.sizes >= first_colour + 3).all():
        rows = np.c_[rows, vertices.columns(first_colour, 3, "vertex")]
    elif request.extra == "colours" and (faces.sizes >= sizes + 4).all():
        colours = faces.columns(sizes + 1, 3, "face").repeat(sizes, axis=0)
        colours /= colour_scale(colours)
        rows = np.c_[rows, vertex_colours(polygons.values, colours, len(rows))]
    elif request.extra and not request.optional:
        raise lacks(request.extra)
    return Geometry(rows, triangles, polygons=owners)
