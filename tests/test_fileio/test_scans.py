"""LAS, E57 and PCD files."""

import laspy
import numpy as np
import pye57
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from pypcd4 import Encoding, PointCloud

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_points, read_rows, read_shape

RNG = np.random.default_rng(0)
POINTS = RNG.integers(1, 4000, (60, 3)) / 8
COLOURS = RNG.integers(0, 256, (60, 3))
DEGREES = 'GEOGCS["WGS 84",UNIT["degree",0.0174532925]]'
FEET = f'PROJCS["Oregon",{DEGREES},UNIT["foot",0.3048,AUTHORITY["EPSG","9002"]]]'


def write_las(path, points, colours=None, record=None):
    las = laspy.create(point_format=1 if colours is None else 3)
    las.header.scales, las.header.offsets = [0.125] * 3, points.min(0)
    las.xyz = points
    if colours is not None:
        las.red, las.green, las.blue = colours.T
    las.vlrs += [record] if record else []
    las.write(path)
    return path


def geo_keys(keys):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
    record.geo_keys_header.number_of_keys = len(keys)
    return record


@pytest.mark.parametrize(("suffix", "scale"), [(".las", 1), (".LAZ", 257)])
def test_las_keeps_survey_coordinates_and_colours(tmp_path, suffix, scale):
    path = write_las(tmp_path / f"a{suffix}", POINTS + 5e6, COLOURS * scale)
    shape = read_shape(path, extra="colours")
    np.testing.assert_array_equal(shape.rows, np.c_[POINTS + 5e6, COLOURS / 255])
    assert (shape.is_mesh, shape.metres_per_unit, shape.thinned) == (False, None, False)
    path.write_bytes(path.read_bytes()[:-340])
    with pytest.raises(InputError):
        read_points(path)


@pytest.mark.parametrize(
    ("record", "metres", "z_scale"),
    [
        (WktCoordinateSystemVlr(FEET), 0.3048, 1),
        (
            WktCoordinateSystemVlr(f'COMPD_CS["",{FEET},VERT_CS["",UNIT["m",1]]]'),
            0.3048,
            1 / 0.3048,
        ),
        (geo_keys({3076: 9003}), 0.3048006, 1),
        (geo_keys({3076: 9001, 4099: 9002}), 1, 0.3048),
    ],
)
def test_las_states_its_unit(tmp_path, record, metres, z_scale):
    shape = read_shape(write_las(tmp_path / "a.las", POINTS, record=record))
    assert shape.metres_per_unit == pytest.approx(metres)
    np.testing.assert_allclose(shape.rows, POINTS * [1, 1, z_scale])


def test_las_in_degrees_is_refused(tmp_path):
    path = write_las(tmp_path / "a.las", POINTS / 10, record=WktCoordinateSystemVlr(DEGREES))
    with pytest.raises(InputError, match="longitude"):
        read_points(path)


def test_a_large_scan_is_thinned_evenly_only_for_a_sample(tmp_path, monkeypatch):
    index = np.arange(10_000)
    path = write_las(tmp_path / "a.laz", np.c_[index, index % 4, 0 * index].astype(float))
    monkeypatch.setattr("mv3dmae.fileio.formats.chunks.SAMPLE_POINTS", 500)
    whole = read_shape(path)
    monkeypatch.setattr("mv3dmae.fileio.formats.las.CHUNK_POINTS", 777)
    np.testing.assert_array_equal(read_points(path), whole.rows)
    assert whole.thinned and (whole.rows[:, 0] // 20 == np.arange(500)).all()
    assert np.bincount(whole.rows[:, 1].astype(int)).min() > 90
    np.testing.assert_array_equal(read_rows(path, mesh_points=None)[:, 0], index)
    monkeypatch.setattr("mv3dmae.fileio.limits.MAX_POINTS", 9999)
    with pytest.raises(InputError, match="10,000 points is over the limit"):
        read_points(path)


def test_e57_places_every_scan_and_marks_missing_returns(tmp_path, monkeypatch):
    monkeypatch.setattr("mv3dmae.fileio.formats.e57.CHUNK_POINTS", 25)
    names = ["cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue"]
    scan = dict(zip(names, np.c_[POINTS, COLOURS].T, strict=True))
    invalid = {"cartesianInvalidState": 2 * (np.arange(60) == 30)}
    quarter_turn = np.array([0.5**0.5, 0, 0, 0.5**0.5])
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(scan)
        file.write_scan_raw(scan | invalid, rotation=quarter_turn, translation=np.array([0, 0, 7]))
    turned = np.c_[-POINTS[:, 1], POINTS[:, 0], POINTS[:, 2] + 7]
    expected = np.r_[np.c_[POINTS, COLOURS / 255], np.c_[turned, COLOURS / 255]]
    expected[90] = np.nan
    shape = read_shape(tmp_path / "a.e57", extra="colours")
    np.testing.assert_allclose(shape.rows, expected, atol=1e-9)
    assert shape.metres_per_unit == 1


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_pcd_colours_and_labels(tmp_path, encoding):
    columns = [np.arange(60), *POINTS.T, COLOURS @ [65536, 256, 1]]
    types = (np.uint16, np.float64, np.float32, np.float32, np.uint32)
    cloud = PointCloud.from_points(columns, ("label", "x", "y", "z", "rgb"), types)
    cloud.save(tmp_path / "a.pcd", encoding)
    shape = read_shape(tmp_path / "a.pcd", extra="colours", labels=True)
    np.testing.assert_array_equal(shape.rows, np.c_[POINTS, COLOURS / 255])
    assert shape.labels.tolist() == list(range(60))


@pytest.mark.parametrize(
    ("header", "origins"),
    [
        ("# .PCD v.5\nVERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 4\nPOINTS 4", 2),
        ("COLUMNS x y z\nPOINTS 4", 2),
        ("FIELDS x y z\nWIDTH 2\nHEIGHT 2", 0),
    ],
)
def test_old_and_organised_pcd(tmp_path, header, origins):
    (tmp_path / "a.pcd").write_text(f"{header}\nDATA ascii\n1  2\t3 \n4 0 0\n0 0 0\n0 0 0\n")
    expected = [[1, 2, 3], [4, 0, 0]] + [[0, 0, 0]] * origins
    assert read_points(tmp_path / "a.pcd").tolist() == expected
    assert len(read_rows(tmp_path / "a.pcd")) == 4
