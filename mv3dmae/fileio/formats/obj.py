"""Wavefront OBJ files. Libraries split their vertices by material, which loses the file's order."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import colour_scale, lacks
from mv3dmae.fileio.geometry import Geometry, Request

from .polygons import as_indices, triangulate
from .ragged import Ragged, parse_numbers, parse_rows
from .textures import read_linked, texture_colours, vertex_colours

UNREADABLE = {b"surf": "free-form surfaces", b"call": "calls of other files"}
# What stands before and after the index of each kind in a corner such as 1/2/3.
_OTHER_INDICES = {
    b"v": re.compile(rb"/\S*"),
    b"vt": re.compile(rb"(?<!\S)[^\s/]*/?([^\s/]*)\S*"),
    b"vn": re.compile(rb"(?<!\S)[^\s/]*/?[^\s/]*/?(\S*)"),
}
# A hash starts no comment in a name, as in "Material_#25", or in a NaN, as in "-1.#IND".
_HOLDS_HASH = re.compile(rb"(?i)\s*(usemtl|newmtl|mtllib|map_kd)\s|.*1\.$")
MAX_NAME_BYTES = 512
# ZBrush keeps a mask, red, green and blue for each vertex in comments, as hexadecimal bytes.
_POLYPAINT = re.compile(rb"#MRGB ([0-9a-fA-F]{8,})")
# Options such as "-s 1 1 1" stand before a texture's name, which may have spaces.
_MAP_OPTIONS = re.compile(rb"^(-\w+(\s+([-+.\d]+|on|off)(?=\s))+\s+)+")


def read_obj(path: Path, request: Request) -> Geometry:
    data = path.read_bytes()
    file = _Statements(data)
    table = parse_rows(file.rows[b"v"])
    rows = table.columns(0, 3, "vertex")
    polygons = file.corners(b"v", np.arange(len(file.rows[b"f"])))
    faces, owners = triangulate(rows, polygons)
    if request.extra == "normals":
        rows = np.c_[rows, _normals(file, polygons, len(rows))]
    elif request.extra and (painted := b"".join(_POLYPAINT.findall(data))):
        rows = np.c_[rows, _polypaint(painted, len(rows))]
    elif request.extra:
        with request.reading_extra():
            rows = np.c_[rows, _colours(file, table, path)]
    return Geometry(rows, faces, polygons=owners)


def _unless_comment(match: re.Match[bytes]) -> bytes:
    before = match.string[max(match.start() - MAX_NAME_BYTES, 0) : match.start() + 1]
    return match[0] if _HOLDS_HASH.match(before.splitlines()[-1][:-1]) else b""


def _statements(data: bytes) -> Iterator[list[bytes]]:
    """Yield each keyword with the rest of its line."""
    text = re.sub(rb"\\[ \t]*\r?\n", b" ", re.sub(rb"#[^\r\n]*", _unless_comment, data))
    for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
        if len(words := line.split(None, 1)) == 2:
            yield words


class _Statements:
    """A file's lines by keyword, with the number of faces that came before each."""

    def __init__(self, data: bytes) -> None:
        self.rows: dict[bytes, list[bytes]] = defaultdict(list)
        self.faces_before: dict[bytes, list[int]] = defaultdict(list)
        faces = self.rows[b"f"]
        for keyword, rest in _statements(data):
            self.faces_before[keyword].append(len(faces))
            self.rows[keyword].append(rest)
        for keyword, what in UNREADABLE.items():
            if keyword in self.rows:
                raise InputError(f"holds {what}, which cannot be read; export it as polygons")

    def seen(self, keyword: bytes, faces: np.ndarray) -> np.ndarray:
        """Count the lines with a keyword that come before each of some faces."""
        return np.searchsorted(self.faces_before[keyword], faces, side="right")

    def corners(self, keyword: bytes, faces: np.ndarray) -> Ragged:
        """Return the indices of `v`, `vt` or `vn` at the corners of some faces; -1 for none."""
        rows = [self.rows[b"f"][face] for face in faces.tolist()]
        sizes = np.array([len(row.split()) for row in rows], np.int64)
        kept = b"" if keyword == b"v" else rb"\1"
        indices = parse_numbers(_OTHER_INDICES[keyword].sub(kept, b"\n".join(rows)))
        if len(indices) != sizes.sum():
            return Ragged(np.full(sizes.sum(), -1), sizes)
        # A negative index counts back from its own line.
        relative = indices + self.seen(keyword, faces).repeat(sizes)
        return Ragged(np.where(indices < 0, relative, indices - 1), sizes)


def _normals(file: _Statements, polygons: Ragged, count: int) -> np.ndarray:
    """Return one of the normals that each vertex is given."""
    listed = parse_rows(file.rows[b"vn"]).columns(0, 3, "normal")
    chosen = file.corners(b"vn", np.arange(len(polygons.sizes))).values
    if len(chosen) and chosen.min() >= 0:
        normals = np.full((count, 3), np.nan)
        normals[as_indices(polygons.values, count)] = listed[as_indices(chosen, len(listed), "vn")]
        return normals
    if len(listed) != count:
        raise lacks("normals")
    return listed


def _polypaint(digits: bytes, count: int) -> np.ndarray:
    if len(digits) != 8 * count:
        raise lacks("colours")
    return np.frombuffer(bytes.fromhex(digits.decode()), np.uint8).reshape(-1, 4)[:, 1:] / 255


def _colours(file: _Statements, vertices: Ragged, path: Path) -> np.ndarray:
    """Return each vertex's own colour, or else that of its materials."""
    has_own = vertices.sizes >= 6
    own = vertices.values[vertices.starts[has_own, None] + np.arange(3, 6)]
    if has_own.all():
        return own
    colours = _material_colours(file, path, len(has_own))
    colours[has_own] = own / colour_scale(own)
    return colours


def _material_colours(file: _Statements, path: Path, count: int) -> np.ndarray:
    if not (materials := _materials(file, path)):
        raise lacks("colours")
    names = np.array([b"", *(name.strip() for name in file.rows[b"usemtl"])])
    used = names[file.seen(b"usemtl", np.arange(len(file.rows[b"f"])))]
    uv = parse_rows(file.rows[b"vt"]).columns(0, 2, "texture coordinate")
    corners, colours = [np.empty(0)], [np.empty((0, 3))]
    for name in np.unique(used):
        faces, material = np.flatnonzero(used == name), materials[name]
        corners.append(file.corners(b"v", faces).values)
        if b"map_kd" in material and len(uv):
            picture = read_linked(path, os.fsdecode(_MAP_OPTIONS.sub(b"", material[b"map_kd"])))
            chosen = as_indices(file.corners(b"vt", faces).values, len(uv), "vt")
            colours.append(texture_colours(picture, uv[chosen]))
        elif b"kd" in material:
            colour = parse_numbers(material[b"kd"]).clip(0, 1)
            colours.append(np.broadcast_to(colour, (len(corners[-1]), 3)))
        else:
            raise lacks("colours")
    return vertex_colours(np.concatenate(corners), np.concatenate(colours), count)


def _materials(file: _Statements, path: Path) -> dict[bytes, dict[bytes, bytes]]:
    materials: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
    name = b""
    # A line may list several libraries, and each name may have spaces.
    for library in re.split(rb"(?i)(?<=\.mtl)[ \t]+|\n", b"\n".join(file.rows[b"mtllib"])):
        if not library.strip():
            continue
        for keyword, rest in _statements(read_linked(path, os.fsdecode(library.strip()))):
            name = rest.strip() if keyword == b"newmtl" else name
            materials[name][keyword.lower()] = rest.strip()
    return materials
