"""PLY files.

No permissively licensed library reads all of: faces of mixed sizes, strips, doubles, properties
of any name, and elements besides vertices and faces.
"""

import os
import re
import struct
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import colour_scale, extra_names, extra_values, from_fields, label_name
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_mesh, check_points

from .polygons import as_indices, strip, triangulate
from .ragged import Ragged, parse_numbers, spans
from .textures import read_linked, texture_colours, vertex_colours

BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
# As `struct` and NumPy both spell them.
TYPES = {
    **dict(char="b", uchar="B", short="h", ushort="H", int="i", uint="I", float="f", double="d"),
    **dict(int8="b", uint8="B", int16="h", uint16="H", int32="i", uint32="I", int64="q"),
    **dict(uint64="Q", float16="e", float32="f", float64="d"),
}
CORNER_NAMES = ("vertex_indices", "vertex_index")
_END = re.compile(rb"(\r\n|\n|\r)[ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)")


class Property(NamedTuple):
    """A value of type `kind`, or a list of them after its length of type `length_kind`."""

    name: str
    kind: str
    length_kind: str = ""


@dataclass
class Element:
    """One table of the file: as the header declares it, and then with its values."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)
    scalars: dict[str, np.ndarray] = field(default_factory=dict)
    lists: dict[str, Ragged] = field(default_factory=dict)

    @property
    def corners(self) -> Ragged:
        for name in CORNER_NAMES:
            if name in self.lists:
                return self.lists[name]
        raise InputError(f"its {self.name} element has no list called {CORNER_NAMES[0]}")


def read_ply(path: Path, request: Request) -> Geometry:
    header, body = _split(path.read_bytes())
    encoding, declared = _parse_header(header)
    elements = {element.name: element for element in declared if element.count}
    if "vertex" not in elements:
        return Geometry(np.empty((0, 3)))
    check_points(elements["vertex"].count)
    check_mesh(faces=elements["face"].count if "face" in elements else 0)
    _Body(body, encoding).fill(declared)

    fields = elements["vertex"].scalars
    if request.extra == "colours" and not extra_names("colours", fields):
        fields |= _painted(elements, path, re.findall(r"(?i)comment +TextureFile +(.*\S)", header))
    cloud = from_fields(fields, request)
    faces = [cloud.faces]
    for name, element in elements.items():
        if name == "face":
            triangles, owners = triangulate(cloud.rows, element.corners)
            faces.append(triangles)
            labels = element.scalars.get(label_name(element.scalars) or "")
            cloud = replace(cloud, polygons=owners, face_labels=labels)
        elif name == "tristrips":
            ended = np.insert(element.corners.values.astype(np.int64), element.corners.starts, -1)
            faces.append(as_indices(strip(ended), len(cloud.rows)))
        elif name not in ("range_grid", "edge") and element.lists.keys() & CORNER_NAMES:
            raise InputError(f"cannot tell what surface its '{name}' element describes")
    return replace(cloud, faces=np.concatenate(faces))


def _split(data: bytes) -> tuple[str, memoryview]:
    if not data[:16].removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(b"ply"):
        raise InputError("not a PLY file: it does not start with 'ply'")
    if not (end := _END.search(data)):
        raise InputError("truncated: the header has no end_header")
    # Where lines end in a bare carriage return, a line feed after it is the first byte of data.
    start = end.start(2) + 1 if end[1] == b"\r" else end.end()
    return os.fsdecode(b"\n".join(data[: end.start()].splitlines())), memoryview(data)[start:]


def _parse_header(header: str) -> tuple[str, list[Element]]:
    encoding = ""
    elements: list[Element] = []
    for line in header.lower().split("\n"):
        match line.split():
            case ["format", name, *_] if name in BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal():
                elements.append(Element(name, int(count)))
            case ["property", "list", length, kind, name] if {length, kind} <= TYPES.keys():
                elements[-1].properties.append(Property(name, TYPES[kind], TYPES[length]))
            case ["property", kind, *words] if words and kind in TYPES:
                elements[-1].properties.append(Property("_".join(words), TYPES[kind]))
            case ["format" | "element" | "property", *_]:
                raise InputError(f"cannot understand the header line {line[:80]!r}")
    if not encoding:
        raise InputError("the header has no format line")
    names = [element.name for element in elements if element.count]
    if len(set(names)) < len(names):
        raise InputError(f"the header declares an element twice: {' '.join(names)[:200]}")
    return encoding, elements


class _Body:
    """The values after the header. Text is read as a binary file whose values are all doubles."""

    def __init__(self, data: memoryview, encoding: str) -> None:
        self.is_text, self.order = encoding == "ascii", BYTE_ORDERS[encoding]
        if self.is_text:
            data = parse_numbers(bytes(data).rstrip(b"\0\x1a")).view(np.uint8).data
        self.data, self.offset = data, 0

    def fill(self, elements: list[Element]) -> None:
        for element in elements:
            if element.count and element.properties:
                try:
                    self._read(element)
                except (struct.error, EOFError):
                    cause = f"the file ends before its {element.count} {element.name} rows do"
                    raise InputError(f"truncated: {cause}") from None
        rest = bytes(self.data[self.offset :])
        if rest if self.is_text else rest.strip(b"\0\r\n\t "):
            raise InputError("holds more data than its header declares")

    def _stored(self, kind: str) -> str:
        return self.order + ("d" if self.is_text else kind)

    def _read(self, element: Element) -> None:
        starts, sizes = self._locate(element)
        for index, (name, kind, length_kind) in enumerate(element.properties):
            stored = np.dtype(self._stored(kind))
            # A value at every byte, so that one index gathers values however they are aligned.
            count = max(len(self.data) - stored.itemsize + 1, 0)
            anywhere = np.ndarray(count, stored, self.data, strides=1)
            if length_kind:
                where = starts[index]
                if isinstance(where, slice):
                    where = np.arange(where.start, where.stop, where.step)
                values = anywhere[spans(where, sizes[index], stored.itemsize)]
                element.lists[name] = Ragged(values, sizes[index])
            else:
                values = anywhere[starts[index]]
                are_bytes = self.is_text and kind == "B" and (values == values % 256 // 1).all()
                element.scalars[name] = values.astype(np.uint8) if are_bytes else values

    def _locate(self, element: Element) -> tuple[list[slice] | np.ndarray, np.ndarray]:
        """Return where each property's values start in each row, and how many there are (P, R)."""
        starts, sizes, end = self._walk(element, 1)
        stride = end - self.offset
        total = stride * element.count
        alike = self.offset + total <= len(self.data)
        for (_, _, length_kind), start, size in zip(element.properties, starts, sizes, strict=True):
            if length_kind and alike:
                stored = np.dtype(self._stored(length_kind))
                first = int(start[0]) - stored.itemsize
                alike = (np.ndarray(element.count, stored, self.data, first, stride) == size).all()
        if alike:
            self.offset += total
            slices = [slice(start, start + total, stride) for start in starts[:, 0]]
            return slices, np.broadcast_to(sizes, (len(sizes), element.count))
        has_lists = any(prop.length_kind for prop in element.properties)
        if not has_lists or element.count > len(self.data):
            raise EOFError
        starts, sizes, self.offset = self._walk(element, element.count)
        return starts, sizes

    def _walk(self, element: Element, rows: int) -> tuple[np.ndarray, np.ndarray, int]:
        """Step through rows, of which each starts only where the last one's lists end."""
        steps = [
            (struct.calcsize(self._stored(kind)), length and struct.Struct(self._stored(length)))
            for _, kind, length in element.properties
        ]
        offset, starts, sizes = self.offset, [], []
        for _ in range(rows):
            for width, length in steps:
                size = 1
                if isinstance(length, struct.Struct):
                    size = int(length.unpack_from(self.data, offset)[0])
                    offset += length.size
                starts.append(offset)
                sizes.append(size)
                offset += abs(size) * width
        if offset > len(self.data) or min(sizes) < 0:
            raise EOFError
        return np.reshape(starts, (rows, -1)).T, np.reshape(sizes, (rows, -1)).T, offset


def _painted(elements: dict[str, Element], path: Path, files: list[str]) -> dict[str, np.ndarray]:
    """Return r, g and b for each vertex from a texture or from the faces, if there are any."""
    vertex, face = elements["vertex"], elements.get("face", Element("face", 0))
    for names in (("texture_u", "texture_v"), ("s", "t"), ("u", "v")):
        if len(files) == 1 and vertex.scalars.keys() >= set(names):
            uv = np.column_stack([vertex.scalars[name] for name in names])
            return dict(zip("rgb", texture_colours(read_linked(path, *files), uv).T, strict=True))
    if files and "texcoord" in face.lists:
        uv = face.lists["texcoord"].values.reshape(-1, 2)
        numbers = face.scalars.get("texnumber", np.zeros(face.count)).repeat(face.corners.sizes)
        colours = np.zeros((len(uv), 3))
        for number, file in enumerate(files):
            used = numbers == number
            colours[used] = texture_colours(read_linked(path, file), uv[used])
    elif extra_names("colours", face.scalars):
        colours = extra_values(face.scalars, "colours").repeat(face.corners.sizes, axis=0)
        colours = colours / colour_scale(colours)
    else:
        return {}
    corners = as_indices(face.corners.values, vertex.count)
    return dict(zip("rgb", vertex_colours(corners, colours, vertex.count).T, strict=True))
