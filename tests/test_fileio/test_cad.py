"""3MF, STEP and IGES files."""

import sys
import zipfile

import numpy as np
import pytest

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_rows, read_shape

SCHEMAS = "http://schemas.openxmlformats.org/package/2006"
TETRAHEDRON = [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]]


def write_3mf(path, groups, items):
    """Object 1 is the tetrahedron, and `groups` hold the components of objects 2 and on."""
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in TETRAHEDRON)
    faces = "".join(
        f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in ["021", "013", "032", "123"]
    )
    contents = [f"<mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh>"]
    contents += [f"<components>{group}</components>" for group in groups]
    objects = "".join(f'<object id="{i}">{c}</object>' for i, c in enumerate(contents, 1))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "[Content_Types].xml",
            f'<Types xmlns="{SCHEMAS}/content-types"><Default Extension="rels" ContentType='
            '"application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="model"'
            ' ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
        )
        archive.writestr(
            "_rels/.rels",
            f'<Relationships xmlns="{SCHEMAS}/relationships"><Relationship Target="/3D/a.model" '
            'Id="a" Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/>'
            "</Relationships>",
        )
        archive.writestr(
            "3D/a.model",
            '<model unit="centimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/'
            f'2015/02"><resources>{objects}</resources><build>{items}</build></model>',
        )
    return path


@pytest.mark.parametrize("name", ["a.3mf", "caf\udce9.3mf"])
def test_3mf_places_components_within_items(tmp_path, name):
    if sys.platform != "linux" and not name.isascii():
        pytest.skip("Only Linux takes any bytes as a name")
    group = '<component objectid="1" transform="0 1 0 -1 0 0 0 0 1 5 0 0"/>'
    items = '<item objectid="1"/><item objectid="2" transform="2 0 0 0 2 0 0 0 2 0 0 1"/>'
    shape = read_shape(write_3mf(tmp_path / name, [group], items), mesh_points=None)
    assert shape.rows.tolist() == [*TETRAHEDRON, [10, 0, 1], [10, 2, 1], [6, 0, 1], [10, 0, 7]]
    assert shape.is_mesh and shape.metres_per_unit == 0.01


def test_3mf_components_are_counted_before_they_are_made(tmp_path):
    groups = [f'<component objectid="{level}"/>' * 10 for level in range(1, 8)]
    with pytest.raises(InputError, match="instances is over the limit"):
        read_rows(write_3mf(tmp_path / "a.3mf", groups, '<item objectid="8"/>'))


@pytest.mark.parametrize(
    ("unit", "metres"), [("2,2HMM", 0.001), ("1,4HINCH", 0.0254), ("6,1HM", 1)]
)
def test_iges_states_its_unit_and_reads_quietly(tmp_path, capfd, unit, metres):
    def section(letter, lines):
        return "".join(f"{line:<72}{letter}{i:>7}\n" for i, line in enumerate(lines, 1))

    # One bilinear B-spline patch, upright, of 20 by 30 units.
    patch = ["128,1,1,1,1,0,0,1,0,0,0.,0.,1.,1.,0.,0.,1.,1.,1.,1.,1.,1.,"]
    patch += ["0.,0.,0.,20.,0.,0.,0.,0.,30.,20.,0.,30.,0.,1.,0.,1.;"]
    entries = [[128, 1, 0, 0, 0, 0, 0, 0, "00000000"], [128, 0, 0, 2, 0, "", "", "", 0]]
    settings = [f"1H,,1H;,1Ha,1Ha,1Ha,1Ha,32,38,6,308,15,1Ha,1.,{unit},1,1.,"]
    settings += ["15H20200101.000000,0.0001,100.,1Ha,1Ha,11,0;"]
    (tmp_path / "a.igs").write_text(
        section("S", [""])
        + section("G", settings)
        + section("D", ["".join(f"{field:>8}" for field in entry) for entry in entries])
        + section("P", [f"{line:<64}{1:>8}" for line in patch])
        + section("T", ["S      1G      2D      2P      2"])
    )
    shape = read_shape(tmp_path / "a.igs")
    size = np.ptp(shape.rows, axis=0) * shape.metres_per_unit / metres
    np.testing.assert_allclose(size, [20, 0, 30], atol=0.1)
    assert shape.is_mesh
    assert capfd.readouterr() == ("", "")


def test_step_and_3mf_of_one_part_agree(real_data):
    shapes = [read_shape(real_data / f"files/trimesh/featuretype.{end}") for end in ("STEP", "3MF")]
    for shape in shapes:
        inches = np.ptp(shape.rows, axis=0) * shape.metres_per_unit / 0.0254
        np.testing.assert_allclose(inches, [5, 2.5, 1.375], atol=0.01)


@pytest.mark.parametrize(
    ("suffix", "package", "extra"),
    [("stp", "cascadio", "cad"), ("3mf", "lib3mf", "cad"), ("e57", "pye57", "e57")],
)
def test_a_missing_library_names_its_extra(tmp_path, monkeypatch, suffix, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    (path := tmp_path / f"a.{suffix}").write_text("content")
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        read_rows(path)
