"""PCL's PCD files, of every version."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import from_fields
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_expansion, check_points

from .ragged import parse_numbers


def read_pcd(path: Path, request: Request) -> Geometry:
    with path.open("rb") as file:
        header = _read_header(file)
        body = file.read()
    # Before version 0.7, all but the names and the count were optional.
    names = header.get("fields") or header.get("columns", [])
    sizes = header.get("size", ["4"] * len(names))
    kinds = header.get("type", ["f"] * len(names))
    repeats = map(int, header.get("count", ["1"] * len(names)))
    formats = [(f"<{k}{size}", (n,)) for k, size, n in zip(kinds, sizes, repeats, strict=True)]
    layout = np.dtype([(f"f{index}", *format_) for index, format_ in enumerate(formats)])
    width, height = (int(header.get(key, ["1"])[0]) for key in ("width", "height"))
    count = int(header["points"][0]) if "points" in header else width * height
    check_points(count)
    if not count:
        return Geometry(np.empty((0, 3)))

    decoders = {"ascii": _from_text, "binary": _from_binary, "binary_compressed": _from_lzf}
    if (encoding := " ".join(header["data"])) not in decoders:
        raise InputError(f"unknown encoding '{encoding[:40]}'; use {', '.join(decoders)}")
    columns = decoders[encoding](body, layout, count)
    cloud = from_fields(dict(zip(names, columns, strict=True)), request)
    if min(width, height) > 1:  # In a camera's frame, the origin is a pixel that saw nothing.
        cloud.rows[~cloud.rows[:, :3].any(1)] = np.nan
    return cloud


def _read_header(file: BinaryIO) -> dict[str, list[str]]:
    header = {}
    for line in file:
        if words := line.decode("utf-8-sig", errors="replace").lower().split():
            header[words[0]] = words[1:]
            if words[0] == "data":
                return header
    raise InputError("no PCD header that ends in a DATA line")


def _check_whole(found: int, count: int) -> None:
    if found < count:
        raise InputError(f"truncated: found {found} of {count} points")


def _from_text(body: bytes, layout: np.dtype, count: int) -> list[np.ndarray]:
    repeats = np.array([layout[name].shape[0] for name in layout.names or ()])
    values = parse_numbers(body)
    _check_whole(len(values) // repeats.sum(), count)
    if len(values) > count * repeats.sum():
        raise InputError("holds more data than its header declares")
    table = values.reshape(count, -1)
    return [table[:, first] for first in repeats.cumsum() - repeats]


def _from_binary(body: bytes, layout: np.dtype, count: int) -> list[np.ndarray]:
    _check_whole(len(body) // layout.itemsize, count)
    records = np.frombuffer(body, layout, count)
    return [records[name][:, 0] for name in layout.names or ()]


def _from_lzf(body: bytes, layout: np.dtype, count: int) -> list[np.ndarray]:
    """The fields follow each other whole, where `binary` interleaves them."""
    import lzf

    packed, unpacked = struct.unpack_from("<II", body)
    check_expansion(len(body), unpacked)
    if len(body) < 8 + packed or unpacked != count * layout.itemsize:
        raise InputError(f"truncated: the compressed data does not hold {count} points")
    data = lzf.decompress(body[8 : 8 + packed], unpacked)
    fields = (layout.fields or {}).values()
    return [np.frombuffer(data, kind, count, offset * count)[:, 0] for kind, offset, *_ in fields]
