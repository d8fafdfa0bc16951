import subprocess
import sys

import numpy as np
import pytest
import trimesh
from pypcd4 import Encoding, PointCloud

from mv3dmae.errors import InputError
from mv3dmae.fileio import POINT_SUFFIXES, read_points

CLOUD = np.array([[1.5, 2, 3], [-4, 5, 6], [1.5, 2, 3], [0, 0, 0.25]])
# Triangles of area 0.5 at z = 0 and 4.5 at z = 1.
VERTICES = ["0 0 0", "1 0 0", "0 1 0", "0 0 1", "3 0 1", "0 3 1"]
OFF_BODY = "6 2 0\n" + "\n".join(VERTICES) + "\n3 0 1 2\n3 3 4 5\n"
OBJ = "".join(f"v {vertex}\n" for vertex in VERTICES) + "f 1 2 3\nf 4 5 6\n"
RELATIVE_OBJ = "v {}\nv {}\nv {}\nf -3 -2 -1\n" * 2


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.off", "OFF\n" + OFF_BODY),
        ("glued.OFF", "OFF" + OFF_BODY),
        ("bom.obj", "\ufeff" + OBJ),
        ("indented.obj", OBJ.replace("\nv ", "\n  v\t")),
        ("relative.obj", RELATIVE_OBJ.format(*VERTICES)),
        ("latin1.obj", b"# W\xfcrfel\nmtllib missing.mtl\n" + OBJ.encode()),
    ],
)
def test_meshes_are_sampled_by_area(tmp_path, name, content):
    path = write(tmp_path / name, content)
    points = read_points(path, mesh_points=4000)
    assert points.shape == (4000, 3)
    upper = points[:, 2] == 1
    assert upper.mean() == pytest.approx(0.9, abs=0.02)
    np.testing.assert_allclose(points[upper].mean(axis=0), [1, 1, 1], atol=0.05)
    np.testing.assert_array_equal(points, read_points(path, mesh_points=4000))


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".obj", ".stl", ".ply"])
def test_every_part_is_placed_by_its_transform(tmp_path, suffix):
    scene = trimesh.Scene(trimesh.creation.box())
    doubled_and_moved = trimesh.transformations.scale_and_translate(2, [10, 0, 0])
    scene.add_geometry(trimesh.creation.box(), transform=doubled_and_moved)
    path = tmp_path / f"model{suffix}"
    if suffix == ".gltf":
        for name, content in scene.export(file_type="gltf").items():
            write(tmp_path / name, content)
    else:
        scene.export(path)
    points = read_points(path)
    far = points[:, 0] > 5
    assert far.mean() == pytest.approx(0.8, abs=0.02)
    np.testing.assert_allclose(np.abs(points[~far]).max(axis=1), 0.5)
    np.testing.assert_allclose(np.abs(points[far] - [10, 0, 0]).max(axis=1), 1)


def test_faces_with_nan_corners_are_dropped(tmp_path, caplog):
    points = read_points(
        write(tmp_path / "a.off", "OFF\n" + OFF_BODY.replace("3 0 1\n", "nan 0 1\n"))
    )
    assert (points[:, 2] == 0).all()
    assert "dropped 1 faces" in caplog.text


def test_clouds_keep_order_and_duplicates(tmp_path):
    for suffix in (".ply", ".glb"):
        trimesh.PointCloud(CLOUD).export(tmp_path / f"a{suffix}")
    rows = [f"{x} {y} {z}\n" for x, y, z in CLOUD]
    write(tmp_path / "a.obj", "v " + "v ".join(rows))
    write(tmp_path / "a.off", "OFF\n4 0 0\n" + "".join(rows))
    for encoding in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        PointCloud.from_xyz_points(CLOUD).save(tmp_path / f"{encoding.value}.pcd", encoding)
    np.save(tmp_path / "normals.npy", np.hstack([CLOUD, -CLOUD]).astype(np.float16))
    np.save(tmp_path / "batch.npy", CLOUD[None])
    np.save(tmp_path / "records.npy", np.rec.fromarrays(CLOUD.T[::-1], names="z,y,x"))
    np.savez(tmp_path / "only.npz", CLOUD)
    np.savez(tmp_path / "named.npz", normals=-CLOUD, points=CLOUD)
    for path in tmp_path.iterdir():
        points = read_points(path)
        assert points.dtype == np.float64
        np.testing.assert_array_equal(points, CLOUD, err_msg=path.name)


@pytest.mark.parametrize("suffix", sorted(POINT_SUFFIXES))
@pytest.mark.parametrize("content", [b"", b"not geometry\n", bytes(range(256))], ids=len)
def test_foreign_content_is_refused_in_one_line(tmp_path, suffix, content):
    path = write(tmp_path / f"a{suffix}", content)
    with pytest.raises(InputError) as error:
        read_points(path)
    assert str(error.value).startswith(f"{path}: ")
    assert "\n" not in str(error.value)


def test_truncated_files_are_refused(tmp_path):
    box = trimesh.creation.box()
    for suffix in (".off", ".ply", ".stl", ".glb"):
        box.export(tmp_path / f"a{suffix}")
    box.export(tmp_path / "ascii.ply", encoding="ascii")
    write(tmp_path / "ascii.stl", box.export(file_type="stl_ascii") * 2)
    for encoding in (Encoding.ASCII, Encoding.BINARY):
        PointCloud.from_xyz_points(CLOUD).save(tmp_path / f"{encoding.value}.pcd", encoding)
    np.save(tmp_path / "a.npy", CLOUD)
    np.savez(tmp_path / "a.npz", CLOUD)
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        for cut in (16, 24, 48):
            with pytest.raises(InputError):
                read_points(write(path, content[:-cut]))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((5, 2)), r"\(5, 2\)"),
        (np.zeros((3, 1024)), r"\(3, 1024\)"),
        (np.zeros((2, 5, 3)), r"\(2, 5, 3\)"),
        (np.zeros((0, 3)), "no points"),
        (CLOUD.astype(complex), "real numbers"),
        (CLOUD.astype(object), "allow_pickle=False"),
    ],
)
def test_arrays_that_are_not_clouds(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", array)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=cause):
            read_points(path)


def test_other_refusals(tmp_path, monkeypatch):
    for module in ("points", "limits"):
        monkeypatch.setattr(f"mv3dmae.fileio.{module}.MAX_FILE_BYTES", 1000)
    np.savez(tmp_path / "two.npz", a=CLOUD, b=CLOUD)
    np.savez_compressed(tmp_path / "large.npz", np.zeros((1000, 3)))
    write(tmp_path / "large.xyz", "1 2 3\n" * 200)
    write(tmp_path / "line.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n")
    for name, cause in {
        "two.npz": "which of the arrays",
        "large.npz": "over the limit",
        "large.xyz": "over the limit",
        "line.obj": "no surface area",
        "missing.ply": "No such file",
        "scan.fbx": "unknown format",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_points(tmp_path / name)


def test_text_needs_no_mesh_library(tmp_path):
    code = (
        "import sys, pathlib, mv3dmae.fileio as f; f.read_points(pathlib.Path(sys.argv[1]));"
        "assert not {'trimesh', 'laspy', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write(tmp_path / "a.xyz", "1 2 3")], check=True)


def test_real_files_read_quietly(real_data, capfd, caplog):
    paths = [p for p in (real_data / "files").rglob("*") if p.suffix.lower() in POINT_SUFFIXES]
    clouds = {path.name: read_points(path) for path in paths}
    assert not capfd.readouterr().err
    assert not caplog.records
    assert len(clouds["milk.pcd"]) == 12575
    assert len(clouds["points_ascii.ply"]) == 5
    assert clouds["points_cloudcompare.xyz"][0, 1] == 5648349.895035
    # ShapeNet scales each model to a unit bounding-box diagonal.
    diagonal = np.linalg.norm(np.ptp(clouds["model_normalized.obj"], axis=0))
    assert diagonal == pytest.approx(1, abs=0.02)
    # A cube with a corner 2 from its centre, turned 45 degrees about z.
    x, y, z = np.abs(clouds["comments.off"]).T
    np.testing.assert_allclose(np.maximum((x + y) / 1.632993, z / 1.154701), 1, atol=1e-5)


def test_a_path_may_be_text():
    np.save("cloud.npy", np.eye(3))
    np.testing.assert_array_equal(read_points("cloud.npy"), np.eye(3))
