import zipfile

import numpy as np
import pytest

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_points, read_rows, read_shape

RNG = np.random.default_rng(0)
COUNT = 120
POINTS = (RNG.random((COUNT, 3)) * [0.3, 0.6, 0.9]).astype(np.float32)
COLOURS = RNG.integers(0, 256, (COUNT, 3))
NORMALS = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True) * RNG.choice([-1, 1], (COUNT, 3))
LABELS = RNG.integers(0, 13, COUNT)
BYTES = RNG.integers(0, 256, COUNT)
every_table = pytest.mark.parametrize("suffix", [".txt", ".npy", ".npz"])


def write(folder, suffix, *columns):
    path, table = folder / f"a{suffix}", np.column_stack(columns)
    savers = {".txt": np.savetxt, ".npy": np.save, ".npz": np.savez}
    savers.get(suffix, lambda *_: table.astype("<f4").tofile(path))(path, table)
    return path


@pytest.mark.parametrize("suffix", [".txt", ".npy", ".npz", ".bin"])
def test_columns_can_be_named(tmp_path, suffix):
    path = write(tmp_path, suffix, np.arange(COUNT), POINTS[:, ::-1], BYTES, COLOURS, LABELS)
    columns = ["_", "Z", "y", "x", "_", "r", "g", "b", "label"]
    shape = read_shape(path, extra="colours", columns=columns, labels=True)
    np.testing.assert_array_equal(shape.rows, np.c_[POINTS, COLOURS / 255])
    np.testing.assert_array_equal(shape.labels.astype(float), LABELS)
    with pytest.raises(InputError, match=r"9 columns, but 7|not float32 rows of _ z y x"):
        read_points(path, columns=columns[:7])
    with pytest.raises(InputError, match="must name x, y and z"):
        read_points(path, columns=columns[2:])


@every_table
@pytest.mark.parametrize(
    "rest",
    [
        (COLOURS, LABELS),
        (LABELS, COLOURS),
        (COLOURS, np.full(COUNT, 255)),
        (BYTES / 255, COLOURS),
        (NORMALS, COLOURS),
        (COLOURS / 255, NORMALS, LABELS),
    ],
)
def test_unnamed_colours_are_found_where_only_three_columns_fit(tmp_path, suffix, rest):
    path = write(tmp_path, suffix, POINTS, *rest)
    np.testing.assert_allclose(read_rows(path, extra="colours")[:, 3:], COLOURS / 255)
    if any(column is NORMALS for column in rest):
        np.testing.assert_allclose(read_rows(path, extra="normals")[:, 3:], NORMALS)


@every_table
def test_colours_beside_a_column_like_them_are_refused(tmp_path, suffix):
    with pytest.raises(InputError, match=r"which of 7 columns.*--columns"):
        read_rows(write(tmp_path, suffix, POINTS, BYTES, COLOURS), extra="colours")


@pytest.mark.parametrize("first", [1001 + np.arange(COUNT), BYTES.cumsum() + 1, BYTES, LABELS])
def test_a_leading_point_number_is_not_taken_for_x(tmp_path, first):
    with pytest.raises(InputError, match="could be x or a point"):
        read_points(write(tmp_path, ".txt", first, POINTS))


@pytest.mark.parametrize("points", [POINTS, POINTS - 0.3, POINTS * 50])
@pytest.mark.parametrize(
    "rest", [(BYTES / 255,), (np.zeros(COUNT),), (BYTES, LABELS), (COLOURS,), (NORMALS,)]
)
def test_known_bin_layouts_need_no_names(tmp_path, points, rest):
    np.testing.assert_array_equal(read_points(write(tmp_path, ".bin", points, *rest)), points)


@pytest.mark.parametrize(
    "columns",
    [
        (POINTS,),
        (POINTS - 0.3,),
        (POINTS, NORMALS, BYTES / 255),
        (POINTS.astype(float).view("f4"),),
    ],
)
def test_other_bin_layouts_are_refused(tmp_path, columns):
    with pytest.raises(InputError, match="--columns"):
        read_points(write(tmp_path, ".bin", *columns))


def test_npz_arrays_beside_the_points(tmp_path):
    np.savez(tmp_path / "a.npz", coord=POINTS, color=COLOURS, normal=NORMALS, label=LABELS)
    shape = read_shape(tmp_path / "a.npz", extra="colours", labels=True)
    np.testing.assert_array_equal(
        np.c_[shape.rows[:, 3:], shape.labels], np.c_[COLOURS / 255, LABELS]
    )
    np.testing.assert_array_equal(read_rows(tmp_path / "a.npz", extra="normals")[:, 3:], NORMALS)


def test_arrays_are_counted_before_they_are_unpacked(tmp_path, monkeypatch):
    header = {"descr": "|u1", "fortran_order": False, "shape": (400_000_000, 3)}
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("a.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="400,000,000 points is over the limit"):
        read_points(tmp_path / "a.npz")
    monkeypatch.setattr("mv3dmae.fileio.limits.SMALL_ARCHIVE_BYTES", 10**6)
    np.savez_compressed(tmp_path / "a.npz", np.zeros((10**5, 3)))
    with pytest.raises(InputError, match="unpacked from"):
        read_points(tmp_path / "a.npz")


@every_table
def test_intensity_ring_and_time_are_not_colours(tmp_path, suffix):
    with pytest.raises(InputError, match="needs colours"):
        read_rows(write(tmp_path, suffix, POINTS, BYTES, LABELS, BYTES / 2550), extra="colours")
