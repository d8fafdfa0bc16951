"""The JSON, buffers and accessors of a glTF or GLB file."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.limits import check_expansion

from .textures import read_linked

Json = dict[str, Any]
COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")


def extension(item: Json, *names: str) -> Json:
    """Return what an object holds for any of some extensions."""
    found = item.get("extensions", {})
    return next((found[name] for name in names if name in found), {})


class GltfData:
    """A file's `json`, and its binary data, which is decoded when it is first needed."""

    def __init__(self, data: bytes, path: Path) -> None:
        chunks = _glb_chunks(data) if data.startswith(b"glTF") else {b"JSON": memoryview(data)}
        self.json: Json = json.loads(bytes(chunks[b"JSON"]).rstrip(b"\0"))
        self.path = path
        self._buffers = {0: chunks[b"BIN\0"]} if b"BIN\0" in chunks else {}
        self._views: dict[int, memoryview] = {}

    def linked(self, uri: str) -> bytes:
        """Return the content of a data URI or of a file beside this one."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return read_linked(self.path, unquote(uri), uri)

    def view(self, index: int) -> memoryview:
        if index not in self._views:
            view = self.json["bufferViews"][index]
            packed = extension(view, *MESHOPT)
            self._views[index] = self._unpack(packed) if packed else self._bytes(view)
        return self._views[index]

    def accessor(self, index: int, decoded: np.ndarray | None = None) -> np.ndarray:
        """Return an accessor's values (N, W), of which Draco may have `decoded` the stored ones."""
        accessor = self.json["accessors"][index]
        kind = np.dtype(COMPONENTS[accessor["componentType"]])
        shape = (accessor["count"], WIDTHS[accessor["type"]])
        if decoded is not None:
            values = decoded
        elif "bufferView" in accessor:
            values = self._array(accessor, shape, kind)
        else:
            check_expansion(0, shape[0] * shape[1] * kind.itemsize)
            values = np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            changed = self._array(sparse["indices"], (sparse["count"], 1), index_kind)[:, 0]
            values = values.copy()
            values[changed] = self._array(sparse["values"], (len(changed), shape[1]), kind)
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def primitive(self, primitive: Json, names: list[str]) -> tuple[Json, np.ndarray | None]:
        """Return those of a primitive's attributes that are in `names`, and any indices (I,)."""
        accessors = {n: index for n, index in primitive["attributes"].items() if n in names}
        decoded, indices = {}, None
        if draco := extension(primitive, DRACO):
            import DracoPy

            mesh = DracoPy.decode(bytes(self.view(draco["bufferView"])))
            for name in accessors.keys() & draco["attributes"]:
                decoded[name] = mesh.get_attribute_by_unique_id(draco["attributes"][name])["data"]
            if isinstance(mesh, DracoPy.DracoMesh):
                indices = np.ravel(mesh.faces)
        elif "indices" in primitive:
            indices = self.accessor(primitive["indices"])[:, 0]
        return {n: self.accessor(i, decoded.get(n)) for n, i in accessors.items()}, indices

    def _bytes(self, view: Json) -> memoryview:
        index, start = view["buffer"], view.get("byteOffset", 0)
        if index not in self._buffers:
            self._buffers[index] = memoryview(self.linked(self.json["buffers"][index]["uri"]))
        if start + view["byteLength"] > len(self._buffers[index]):
            raise InputError(f"truncated: buffer {index} is shorter than its views")
        return self._buffers[index][start : start + view["byteLength"]]

    def _unpack(self, view: Json) -> memoryview:
        import meshopt

        packed, count, stride = self._bytes(view), view["count"], view["byteStride"]
        check_expansion(len(packed), count * stride)
        rows = meshopt.decode_gltf_buffer(packed, count, stride, view["mode"], view.get("filter"))
        return memoryview(rows.tobytes())

    def _array(self, source: Json, shape: tuple[int, int], kind: np.dtype) -> np.ndarray:
        index, offset = source["bufferView"], source.get("byteOffset", 0)
        stride = self.json["bufferViews"][index].get("byteStride") or shape[1] * kind.itemsize
        return np.ndarray(shape, kind, self.view(index), offset, (stride, kind.itemsize))


def _glb_chunks(data: bytes) -> dict[bytes, memoryview]:
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise InputError(f"glTF {version} cannot be read; export it as glTF 2")
    if len(data) < length:
        raise InputError(f"truncated: found {len(data)} of {length} bytes")
    chunks: dict[bytes, memoryview] = {}
    offset = 12
    while offset + 8 <= length:
        size, kind = struct.unpack_from("<I4s", data, offset)
        chunks.setdefault(kind, memoryview(data)[offset + 8 : offset + 8 + size])
        offset += 8 + size
    return chunks
