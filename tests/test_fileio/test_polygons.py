"""OBJ, OFF and STL files."""

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy.spatial.transform import Rotation

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_points, read_rows

RINGS = {
    "U": [(0, 0), (5, 0), (5, 5), (4, 5), (4, 1), (1, 1), (1, 5), (0, 5)],
    "dart": [(0, 0), (2, 3), (4, 0), (2, 4)],
    "keyhole": [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)],
}
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 9 9 9\nv 0 2 0\nv 0 0 3\n"


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    return read_rows(tmp_path / name, **options)


@pytest.mark.parametrize("suffix", ["obj", "off", "ply"])
@pytest.mark.parametrize("ring", RINGS)
def test_concave_faces_keep_their_gaps(tmp_path, ring, suffix):
    polygon, size = shapely.make_valid(shapely.Polygon(RINGS[ring])).buffer(1e-6), len(RINGS[ring])
    for first in range(size):
        turn = Rotation.random(random_state=first)
        corners = turn.apply(np.c_[np.roll(RINGS[ring], first, 0), np.zeros(size)])
        rows = [" ".join(map(str, corner)) + "\n" for corner in corners]
        body = f"{''.join(rows)}{size} {' '.join(map(str, range(size)))}\n"
        text = {
            "obj": "v " + "v ".join(rows) + "f " + " ".join(str(i + 1) for i in range(size)),
            "off": f"OFF\n{size} 1 0\n{body}",
            "ply": f"ply\nformat ascii 1.0\nelement vertex {size}\n"
            + "".join(f"property float {axis}\n" for axis in "xyz")
            + f"element face 1\nproperty list uchar int vertex_indices\nend_header\n{body}",
        }[suffix]
        flat = turn.inv().apply(read(tmp_path, f"a.{suffix}", text, mesh_points=1000))[:, :2]
        assert shapely.contains_xy(polygon, flat).all()
        np.testing.assert_allclose(flat.mean(0), polygon.centroid.coords[0], atol=0.2)


@pytest.mark.parametrize(
    "faces",
    [
        "usemtl wood\nf 1 4 2\nusemtl steel\nf 5 4 1\nusemtl wood\nf 1 2 5\n",
        "vt 0 0\nvt 1 1\nvn 0 0 1\no a\nf 1/1/1 4/2/1 2/1/1\ng b\nf 5//1 4//1 \\\n 1//1\nl 1 3\n",
    ],
)
def test_vertices_come_once_each_and_in_order(tmp_path, faces):
    rows = read(tmp_path, "a.obj", TETRAHEDRON + faces, mesh_points=None)
    assert rows.tolist() == [[0, 0, 0], [1, 0, 0], [9, 9, 9], [0, 2, 0], [0, 0, 3]]
    assert read_points(tmp_path / "a.obj").max() <= 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", "v 0 0 0 1 0 0\nv 1 0 0 1 0 0\nv 0 1 0 1 0 0\nf 1 2 3\n"),
        ("a.obj", "mtllib a b.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl paint\nf 1 2 3\n"),
        (
            "a.obj",
            "mtllib a b.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt .9 .9\n"
            "usemtl photo\nf 1/2 2/-1 3/2\n",
        ),
        ("a.off", "COFF\n3 1 0\n0 0 0 255 0 0 9\n1 0 0 255 0 0 9\n0 1 0 255 0 0 9\n3 0 1 2\n"),
        ("a.off", "CNOFF 3 0 0\n" + "0 0 0 0 0 1 1 0 0 1\n" * 3),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 255 0 0\n"),
    ],
)
def test_colours_wherever_they_are(tmp_path, name, text):
    picture = np.zeros((2, 2, 3), np.uint8)
    picture[0, 1, 0] = 255
    Image.fromarray(picture).save(tmp_path / "top right.png")
    (tmp_path / "a b.mtl").write_text(
        "newmtl paint\nKd 1 0 0\nnewmtl photo\nKd 1 1 1\nmap_Kd -bm 1 C:\\maps\\top right.png\n"
    )
    assert read(tmp_path, name, text, extra="colours")[:, 3:].tolist() == [[1, 0, 0]] * 3


def test_normals_follow_their_corners(tmp_path):
    text = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvn 1 0 0\nvn 0 1 0\nvn 0 0 1\nf 1//3 2//1 3//2\n"
    rows = read(tmp_path, "a.obj", text, extra="normals")
    assert rows[:, 3:].tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TETRAHEDRON + "cstype bspline\nsurf 0 1 0 1 1 2 3 4\n", "free-form"),
        (TETRAHEDRON + "f 1 2 6\n", "not among the file's 5"),
        (TETRAHEDRON + "f 0 1 2\n", "not among"),
        (TETRAHEDRON + "v 1 2", "vertex 6 is incomplete"),
        ("v 1,5 2 3\n", "'1,5' is not a plain number"),
    ],
)
def test_what_is_not_understood_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "a.obj", text)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("solids", [1, 2])
def test_stl_has_three_vertices_for_each_face(tmp_path, solids, newline):
    corners = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 0, 0], [1, 1, 0], [0, 1, 0]]
    facet = "facet normal 0 0 1\nouter loop\n" + "vertex {} {} {}\n" * 3 + "endloop\nendfacet\n"
    solid = f"solid a\n{facet * 2}endsolid a\n".format(*np.ravel(corners)).replace("\n", newline)
    assert read(tmp_path, "a.stl", solid * solids, mesh_points=None).tolist() == corners * solids


def test_off_rows_beyond_the_counts_are_refused(tmp_path):
    body = "0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
    assert len(read(tmp_path, "a.off", f"OFF\n3 1 1\n{body}0 1\n", mesh_points=None)) == 3
    with pytest.raises(InputError, match="more data"):
        read(tmp_path, "a.off", f"OFF\n3 1 0\n{body}3 0 2 1\n")


def test_names_may_hold_a_hash(tmp_path):
    (tmp_path / "scan #2.mtl").write_text("newmtl M_#25\nKd 1 0 0 # red\nnewmtl M_#26\nKd 0 0 1\n")
    text = "mtllib scan #2.mtl\n" + TETRAHEDRON + "usemtl M_#25\nf 1 2 4 # usemtl M_#26\n"
    assert read(tmp_path, "a.obj", text, extra="colours")[0, 3:].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "v 0 0 0\nv 1 0 0\nv 0 1 0\n#MRGB ffff0000ffff0000\n#MRGB ff0000ff\n",
        "mtllib a.mtl b c.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0 0 0 1\nusemtl red\n",
    ],
    ids=["ZBrush", "some vertices, and two libraries"],
)
def test_obj_colours_of_single_vertices(tmp_path, text):
    (tmp_path / "a.mtl").write_text("newmtl green\nKd 0 1 0\n")
    (tmp_path / "b c.mtl").write_text("newmtl red\nKd 1 0 0\n")
    colours = read(tmp_path, "a.obj", text + "f 1 2 3\n", extra="colours")[:, 3:]
    assert colours.tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]
