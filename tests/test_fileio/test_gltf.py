import base64
import io
import json
import time
import tracemalloc

import DracoPy
import meshopt
import numpy as np
import pytest
import trimesh
from PIL import Image

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_rows, read_shape

CORNERS = np.float32([[0, 0, 0], [1, 0, 0], [0, 2, 0], [1, 2, 0]])
FACES = np.uint16([0, 1, 2, 2, 1, 3])
TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
KINDS = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class File(dict):
    """A glTF file of one rectangle, for a test to change."""

    def __init__(self):
        super().__init__(asset={"version": "2.0"}, buffers=[], bufferViews=[], accessors=[])
        self.primitive = {"attributes": {"POSITION": self.add(CORNERS)}, "indices": self.add(FACES)}
        self.node = {"mesh": 0}
        self.update(meshes=[{"primitives": [self.primitive]}], nodes=[self.node])

    def view(self, data):
        uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
        self["buffers"].append({"uri": uri, "byteLength": len(data)})
        self["bufferViews"].append({"buffer": len(self["buffers"]) - 1, "byteLength": len(data)})
        return len(self["bufferViews"]) - 1

    def add(self, array, **more):
        kinds = {"componentType": TYPES[array.dtype.name], "type": KINDS[array[0].size]}
        accessor = {"bufferView": self.view(array.tobytes()), "count": len(array)}
        self["accessors"].append(accessor | kinds | more)
        return len(self["accessors"]) - 1

    def save(self, folder):
        (folder / "a.gltf").write_text(json.dumps(self))
        return folder / "a.gltf"


def quantised(file):
    padded = np.c_[CORNERS * [127, 63.5, 0], np.zeros(4)].astype(np.int8)
    file.primitive["attributes"]["POSITION"] = file.add(padded, normalized=True, type="VEC3")
    file["bufferViews"][-1]["byteStride"] = 4
    file.node["scale"] = [1, 2, 1]


def sparse(file):
    del file["accessors"][0]["bufferView"]
    indices = {"bufferView": file.view(bytes([1, 2, 3])), "componentType": 5121}
    values = {"bufferView": file.view(CORNERS[1:].tobytes())}
    file["accessors"][0]["sparse"] = {"count": 3, "indices": indices, "values": values}


def draco(file):
    packed = DracoPy.encode(CORNERS, FACES.reshape(2, 3), preserve_order=True)
    settings = {"bufferView": file.view(packed), "attributes": {"POSITION": 0}}
    file.primitive["extensions"] = {"KHR_draco_mesh_compression": settings}
    for accessor in file["accessors"]:
        del accessor["bufferView"]


def packed(file):
    filtered = meshopt.encode_filter_exp(CORNERS, 15)
    for index, array, mode in ((0, filtered, "ATTRIBUTES"), (1, FACES, "TRIANGLES")):
        view = file["bufferViews"][file.view(meshopt.encode_gltf_buffer(array, mode))]
        view |= {"count": len(array), "byteStride": array[0].nbytes, "mode": mode}
        view["filter"] = "NONE" if index else "EXPONENTIAL"
        file["bufferViews"][index]["extensions"] = {"EXT_meshopt_compression": view}
        del file["buffers"][index]["uri"]


def strip(file):
    del file.primitive["indices"]
    file.primitive["mode"] = 5


def fan(file):
    file.primitive.update(mode=6, indices=file.add(np.uint8([0, 1, 3, 2])))


def two_materials(file):
    halves = [file.primitive | {"indices": file.add(half)} for half in FACES.reshape(2, 3)]
    file["meshes"][0]["primitives"] = halves


def nested(file):
    file.primitive["attributes"]["POSITION"] = file.add(
        np.float32(CORNERS[:, [1, 0, 2]] * [1, -1, 1])
    )
    file.node.update(rotation=[0, 0, 0.5**0.5, 0.5**0.5], translation=[-5, 0, 0])
    moved = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 0, 0, 1]
    file["nodes"] += [{"children": [0], "matrix": moved}, {"mesh": 0, "scale": [9, 9, 9]}]
    file.update(scene=1, scenes=[{"nodes": [2]}, {"nodes": [1]}])


def morphed(file):
    file.primitive["attributes"]["POSITION"] = file.add(CORNERS / 2)
    file.primitive["targets"] = [{"POSITION": 0}]
    file["meshes"][0]["weights"] = [0.5]


def skinned(file):
    file.primitive["attributes"]["JOINTS_0"] = file.add(np.zeros((4, 4), np.uint8))
    file.primitive["attributes"]["WEIGHTS_0"] = file.add(np.float32([[1, 0, 0, 0]] * 4))
    file.node.update(skin=0, scale=[100, 100, 100])
    file["nodes"].append({"translation": [3, 0, 0]})
    back = np.float32([[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -3, 0, 0, 1]])
    file["skins"] = [{"joints": [1], "inverseBindMatrices": file.add(back)}]


@pytest.mark.parametrize(
    "change",
    [quantised, sparse, draco, packed, strip, fan, two_materials, nested, morphed, skinned],
)
def test_every_encoding_gives_the_same_rectangle(tmp_path, change):
    change(file := File())
    path = file.save(tmp_path)
    np.testing.assert_allclose(read_rows(path, mesh_points=None), CORNERS, atol=1e-3)
    shape = read_shape(path)
    assert shape.is_mesh and shape.metres_per_unit == 1
    np.testing.assert_allclose(shape.rows.mean(0), [0.5, 1, 0], atol=0.02)


def test_a_buffer_with_an_escaped_name(tmp_path):
    file = File()
    file["buffers"][0]["uri"] = "caf%C3%A9%20chair.bin"
    with pytest.raises(InputError, match=r"café chair\.bin"):
        read_rows(file.save(tmp_path))
    CORNERS.tofile(tmp_path / "café chair.bin")
    np.testing.assert_array_equal(read_rows(file.save(tmp_path), mesh_points=None), CORNERS)


def test_instances_on_the_gpu(tmp_path):
    file = File()
    moves = {"TRANSLATION": file.add(np.float32([[0, 0, 1], [0, 0, 2]]))}
    file.node.update(scale=[1, 1, 3], extensions={"EXT_mesh_gpu_instancing": {"attributes": moves}})
    assert read_rows(file.save(tmp_path), mesh_points=None)[:, 2].tolist() == [3] * 4 + [6] * 4


def test_colours_of_vertices_and_textures(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (4, 3), np.uint8)
    trimesh.PointCloud(CORNERS, colours).export(tmp_path / "a.glb")
    np.testing.assert_allclose(read_rows(tmp_path / "a.glb", extra="colours")[:, 3:], colours / 255)

    file, picture = File(), io.BytesIO()
    with pytest.raises(InputError, match="needs colours"):
        read_rows(file.save(tmp_path), extra="colours")
    Image.fromarray(colours.reshape(2, 2, 3)).save(picture, "png")
    uv = np.float32([[0.2, 0.2], [0.7, 0.2], [0.2, 0.7], [0.7, 0.7]])
    file.primitive["attributes"]["TEXCOORD_0"] = file.add(uv)
    file.primitive["material"] = 0
    file["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    file.update(textures=[{"source": 0}], images=[{"bufferView": file.view(picture.getvalue())}])
    np.testing.assert_allclose(
        read_rows(file.save(tmp_path), extra="colours")[:, 3:], colours / 255
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"extensionsRequired": ["KHR_texture_basisu", "NEW_geometry"]}, "NEW_geometry"),
        ({"asset": {"version": "1.0"}}, "glTF 1.0"),
        ({"nodes": [{"mesh": 0, "children": [0]}], "scenes": [{"nodes": [0]}]}, "own ancestor"),
    ],
)
def test_what_is_not_understood_is_refused(tmp_path, change, cause):
    file = File()
    file.update(change)
    with pytest.raises(InputError, match=cause):
        read_rows(file.save(tmp_path))


def test_instances_are_counted_before_they_are_made(tmp_path):
    file = File()
    file.primitive["indices"] = file.add(np.tile(FACES, 2560))
    file["nodes"] *= 5000
    path, start = file.save(tmp_path), time.process_time()
    tracemalloc.start()
    with pytest.raises(InputError, match="25,600,000 faces is over the limit"):
        read_rows(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7 and time.process_time() - start < 2
