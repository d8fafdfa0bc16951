import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_points, read_rows, read_shape

CODES = {"uchar": "B", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
XYZ = ["double x", "double y", "double z"]
CORNERS = "list uchar int vertex_indices"
# A unit square at z = 0, and a triangle of area 3 at z = 1.
VERTICES = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (3, 0, 1), (0, 2, 1)]
COLOURS = np.random.default_rng(0).integers(0, 256, (7, 3))
encodings = pytest.mark.parametrize(
    "encoding", ["ascii", "binary_little_endian", "binary_big_endian"]
)


def write(path, encoding, *elements, newline="\n", comment="made by a test"):
    """Each element is a name, its properties and its rows."""
    header, values = ["ply", f"format {encoding} 1.0", f"comment {comment}"], []
    for name, properties, rows in elements:
        header += [f"element {name} {len(rows)}", *(f"property {p}" for p in properties)]
        for row in rows:
            for words, value in zip(map(str.split, properties), row, strict=True):
                if words[0] == "list":
                    values += [(words[1], len(value)), *((words[2], item) for item in value)]
                else:
                    values.append((words[0], value))
    if encoding == "ascii":
        body = " ".join(str(value) for _, value in values).encode()
    else:
        order = ">" if "big" in encoding else "<"
        body = b"".join(struct.pack(order + CODES[kind], value) for kind, value in values)
    path.write_bytes(newline.join([*header, "end_header", ""]).encode() + body)
    return path


@encodings
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "surface",
    [
        ("face", [CORNERS], [([0, 1, 2],), ([0, 2, 3],), ([4, 5, 6],)]),
        ("face", [CORNERS], [([4, 5, 6],), ([0, 1, 2, 3],), ([0, 1],), ([],)]),
        (
            "face",
            ["uchar flags", "list uchar float texcoord", "list uint ushort vertex_index", "int q"],
            [(1, [0.5] * 8, [0, 1, 2, 3], 7), (2, [], [4, 5, 6], 8)],
        ),
        ("tristrips", ["list int int vertex_indices"], [([0, 1, 3, 2, -1, 4, 5, 6],)]),
        ("tristrips", ["list int int vertex_indices"], [([0, 1, 3, 2],), ([4, 5, 6],)]),
    ],
    ids=["triangles", "mixed", "attributes", "restarted strip", "two strips"],
)
def test_every_kind_of_face_covers_the_same_surface(tmp_path, encoding, newline, surface):
    camera = ("camera", ["float view_px", "int viewportx"], [(0.5, 3)])
    elements = (camera, ("vertex", XYZ, VERTICES), ("edge", [], []), surface)
    path = write(tmp_path / "a.ply", encoding, *elements, newline=newline)
    shape = read_shape(path)
    assert shape.is_mesh and np.isin(shape.rows[:, 2], (0, 1)).all()
    lower = shape.rows[shape.rows[:, 2] == 0]
    assert len(lower) / 8192 == pytest.approx(0.25, abs=0.02)
    np.testing.assert_allclose(lower.mean(0), [0.5, 0.5, 0], atol=0.03)
    np.testing.assert_array_equal(read_rows(path, mesh_points=None), VERTICES)


@encodings
def test_a_cloud_keeps_its_doubles_beside_an_empty_face_element(tmp_path, encoding):
    points = [(5648349.895035, 1e-3, 2.0)] * 2
    path = write(tmp_path / "a.ply", encoding, ("vertex", XYZ, points), ("face", [], []))
    assert not read_shape(path).is_mesh
    np.testing.assert_array_equal(read_points(path), points)


def test_data_may_start_with_a_line_feed_after_a_carriage_return(tmp_path):
    vertex = ("vertex", ["uchar flag", *XYZ], [(10, 1, 2, 3)])
    path = write(tmp_path / "a.ply", "binary_little_endian", vertex, newline="\r")
    assert read_points(path).tolist() == [[1, 2, 3]]


@encodings
@pytest.mark.parametrize(
    ("kind", "names", "values"),
    [
        ("uchar", "red green blue", COLOURS),
        ("uchar", "diffuse_red diffuse_green diffuse_blue", COLOURS),
        ("ushort", "R G B", COLOURS * 257),
        ("float", "red green blue", COLOURS / 255),
        ("float", "f_dc_0 f_dc_1 f_dc_2", (COLOURS / 255 - 0.5) * 2 * np.sqrt(np.pi)),
        ("uint", "rgba", COLOURS @ [[65536], [256], [1]] + 0xFF000000),
        ("float", "rgb", (COLOURS @ [[65536], [256], [1]]).astype("u4").view("f4")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_colours_by_any_name(tmp_path, encoding, kind, names, values):
    properties = XYZ + [f"{kind} {name}" for name in names.split()]
    rows = [(*vertex, *colour) for vertex, colour in zip(VERTICES, values.tolist(), strict=True)]
    path = write(tmp_path / "a.ply", encoding, ("vertex", properties, rows))
    np.testing.assert_allclose(read_rows(path, extra="colours")[:, 3:], COLOURS / 255, atol=1e-6)


@encodings
def test_colours_on_faces_and_in_textures(tmp_path, encoding):
    Image.fromarray(np.uint8([[[0, 0, 255]], [[255, 0, 0]]])).save(tmp_path / "My map.png")
    square, triangle = [0, 1, 2, 3], [4, 5, 6]
    for properties, rows in (
        (["uchar red", "uchar green", "uchar blue"], [(square, 255, 0, 0), (triangle, 0, 0, 255)]),
        (["list uchar float texcoord"], [(square, [0.25] * 8), (triangle, [0.75] * 6)]),
    ):
        elements = (("vertex", XYZ, VERTICES), ("face", [CORNERS, *properties], rows))
        path = write(tmp_path / "a.ply", encoding, *elements, comment="TextureFile My map.png")
        assert read_rows(path, extra="colours")[:, 3:].tolist() == [[1, 0, 0]] * 4 + [[0, 0, 1]] * 3


@encodings
@pytest.mark.parametrize(
    ("surface", "cause"),
    [
        (("face", [CORNERS], [([0, 1, 7],)]), "not among the file's 7"),
        (("face", [CORNERS], [([0, 1, -1],)]), "not among"),
        (("face", ["list uchar int ring"], [([0, 1, 2],)]), "no list called"),
        (("patch", [CORNERS], [([0, 1, 2],)]), "'patch' element"),
    ],
)
def test_what_is_not_understood_is_refused(tmp_path, encoding, surface, cause):
    with pytest.raises(InputError, match=cause):
        read_points(write(tmp_path / "a.ply", encoding, ("vertex", XYZ, VERTICES), surface))


@encodings
def test_the_header_must_describe_the_data(tmp_path, encoding):
    content = write(tmp_path / "a.ply", encoding, ("vertex", XYZ, VERTICES)).read_bytes()
    for count, cause in ((6, "more data"), (8, "truncated"), (10**9, "over the limit")):
        (tmp_path / "a.ply").write_bytes(content.replace(b"vertex 7", b"vertex %d" % count))
        with pytest.raises(InputError, match=cause):
            read_points(tmp_path / "a.ply")


def test_samples_are_those_of_trimesh(tmp_path):
    trimesh.creation.capsule().export(path := tmp_path / "a.ply")
    expected = trimesh.sample.sample_surface(trimesh.load(path, process=False), 500, seed=0)[0]
    np.testing.assert_allclose(read_points(path, mesh_points=500), expected, atol=1e-12)
