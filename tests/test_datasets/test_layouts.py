import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import layouts
import numpy as np
import pytest
import trimesh

from mv3dmae.datasets import SamplePoints
from mv3dmae.datasets.modelnet import MODELNET10, MODELNET40
from mv3dmae.datasets.transforms import loading
from mv3dmae.errors import InputError
from mv3dmae.fileio import cache
from mv3dmae.registry import DATASETS

MODELNET_LAYOUTS = [
    layouts.modelnet_text,
    layouts.modelnet_packed,
    layouts.modelnet_hdf5,
    layouts.modelnet_folders,
]


def build(kind, root="shapes", **options):
    return DATASETS.build(dict(type=kind, data_root=str(root), **options))


def assert_holds(item, label, index):
    points = layouts.cloud(label, index)
    points = points - points.mean(0)
    expected = points / np.linalg.norm(points, axis=1).max()
    np.testing.assert_allclose(item["inputs"]["points"], expected, atol=1e-5)


@pytest.mark.parametrize("layout", MODELNET_LAYOUTS)
@pytest.mark.parametrize("classes", [MODELNET40, MODELNET10])
def test_modelnet_reads_the_same_in_every_layout(layout, classes):
    layouts.write(layout)
    test = build("ModelNet", split="test", num_classes=len(classes))
    assert test.metainfo["classes"] == list(classes)
    assert [item["data_samples"].gt_label for item in test] == list(range(len(classes)))
    for name, item in zip(classes, test, strict=True):
        assert_holds(item, MODELNET40.index(name), 3)
    assert len(build("ModelNet", split="trainval", num_classes=len(classes))) == 2 * len(classes)


def test_listings_saved_on_windows_read_the_same():
    listing = Path(layouts.write(layouts.modelnet_text)) / "modelnet40_test.txt"
    clean = build("ModelNet", split="test").shapes
    listing.write_bytes(b"\xef\xbb\xbf" + listing.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert build("ModelNet", split="test").shapes == clean


def test_real_modelnet40_has_the_official_splits(real_data):
    subprocess.run([sys.executable, real_data / "unpack.py", ".", "modelnet40"], check=True)
    sizes = [len(build("ModelNet", "modelnet40", split=split)) for split in ("trainval", "test")]
    assert sizes == [9843, 2468]
    ten = build("ModelNet", "modelnet40", split="test", num_classes=10)
    assert len(ten) == 908
    people = build("ModelNet", "modelnet40", split="test", names=["person/person_0089.npy"])
    assert np.ptp(people[0]["inputs"]["points"].numpy(), axis=0).argmax() == 1  # Stands along y.


def test_shapenet55():
    layouts.write(layouts.shapenet55)
    test = build("ShapeNet55", split="test")
    assert test.metainfo == {"classes": ["02691156", "03001627"], "up_axis": "y", "gltf_up": "y"}
    assert_holds(test[1], 1, 3)
    Path("shapes/shapenet_pc/03001627-id-3.npy").unlink()
    with pytest.raises(InputError, match="03001627-id-3"):
        build("ShapeNet55", split="test")


@pytest.mark.parametrize(("variant", "index"), [("OBJ-BG", 3), ("OBJ-ONLY", 13), ("PB-T50-RS", 23)])
def test_scanobjectnn(variant, index):
    layouts.write(layouts.scanobjectnn)
    test = build("ScanObjectNN", split="test", variant=variant)
    assert test.metainfo["classes"][test[4]["data_samples"].gt_label] == "chair"
    assert_holds(test[4], 4, index)


@pytest.mark.parametrize(
    ("kind", "layout", "label"),
    [("PCN", layouts.pcn, 1), ("ShapeNetPart", layouts.shapenetpart, 3)],
)
def test_published_validation_splits_are_used(kind, layout, label):
    layouts.write(layout)
    for index, split in enumerate(("train", "val", "test"), 1):
        dataset = build(kind, split=split)
        assert [item["data_samples"].gt_label for item in dataset] == [0, label]
        assert_holds(dataset[0], 0, index)
        assert_holds(dataset[1], label, index)
    assert len(build(kind, split="trainval")) == 4


def test_part_labels_follow_their_points():
    layouts.write(layouts.shapenetpart)
    pipeline = [dict(type="SamplePoints", num_points=9)]
    (car,) = build("ShapeNetPart", categories=["Car"], pipeline=pipeline)
    above = car["inputs"]["points"][:, 1] > 0
    assert car["data_samples"].gt_pts_seg.pts_semantic_mask.tolist() == (8 + above).tolist()
    assert len(above) == 9


def test_a_part_label_of_another_category_is_refused():
    layouts.write(layouts.shapenetpart)
    shutil.copy("shapes/02691156/s1.txt", "shapes/02958343/s1.txt")
    with pytest.raises(InputError, match="from 8 to 11"):
        build("ShapeNetPart")[1]


def test_few_shot_folds_share_their_common_shapes():
    layouts.write(layouts.few_shot_folds)
    queries = build("ModelNetFewShot", split="test", folds=["2way_2shot/0", "2way_2shot/1"])
    assert [shape.label for shape in queries.shapes] == [0, 8, 19]
    assert_holds(queries[1], 8, 3)


def test_a_fold_file_cannot_run_code():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path("fold.pkl").write_bytes(pickle.dumps({"train": [Payload()]}))
    with pytest.raises(InputError, match="mkdir"):
        build("ModelNetFewShot", ".", folds=["fold"])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("kind", "layout"),
    [
        ("ModelNet", "ply_data_"),
        ("ShapeNet55", "shapenet_pc/"),
        ("ScanObjectNN", "main_split_nobg"),
        ("ShapeNetPart", "synsetoffset2category"),
        ("PCN", "PCN.json"),
    ],
)
@pytest.mark.parametrize("root", ["absent", "."])
def test_missing_data_gives_the_layout_and_the_source(kind, layout, root):
    with pytest.raises(InputError, match=f"(?s)Expected.*{layout}.*https://.*--data-root"):
        build(kind, root)


def test_a_partial_modelnet_is_refused():
    layouts.write(layouts.modelnet_folders)
    shutil.rmtree("shapes/xbox/test")
    with pytest.raises(InputError, match="no 'xbox'"):
        build("ModelNet", split="test")


def test_slow_files_are_parsed_once_until_they_change(monkeypatch):
    mesh = layouts.fresh(Path("shapes/box/Train/a.OFF"))
    mesh.write_text(trimesh.creation.box((1, 2, 8)).export(file_type="off"))
    for name in ("README.txt", ".hidden.off", "notes.md"):
        (mesh.parent / name).write_text("not a shape")
    parsed, read_shape = [], loading.read_shape
    monkeypatch.setattr(
        loading, "read_shape", lambda path, **kw: parsed.append(path) or read_shape(path, **kw)
    )

    def extent():
        (item,) = build("ShapeFolder", split="trainval")
        size = np.ptp(item["inputs"]["points"].numpy(), axis=0)
        return (size / size.min()).round().tolist()

    assert extent() == extent() == [1, 8, 2]
    assert len(parsed) == 1
    # The same size and, as after `cp -p`, the same modification time.
    before = mesh.stat()
    mesh.write_text(trimesh.creation.box((1, 2, 4)).export(file_type="off"))
    os.utime(mesh, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extent() == [1, 4, 2]
    assert len(parsed) == 2
    assert len(list(cache.cache_folder().rglob("*.npy"))) == 1


def test_a_changed_gltf_buffer_is_parsed_again():
    for height in (4, 8):
        files = trimesh.exchange.gltf.export_gltf(
            trimesh.Scene(trimesh.creation.box((1, height, 1)))
        )
        for name, content in files.items():
            path = layouts.fresh(Path("shapes/box/test") / name)
            if not (name.endswith(".gltf") and path.exists()):
                path.write_bytes(content)
        size = np.ptp(build("ShapeFolder", split="test")[0]["inputs"]["points"].numpy(), axis=0)
        assert size[1] / size[0] == pytest.approx(height, rel=0.01)


def test_class_folders_use_a_val_folder_and_refuse_a_shape_in_two_formats():
    for index, name in enumerate(("train/a", "train/b", "Val/a")):
        np.save(layouts.fresh(Path(f"shapes/cup/{name}.npy")), layouts.cloud(0, index))
    (held_out,) = build("ShapeFolder", split="val", up_axis="y")
    assert_holds(held_out, 0, 2)
    assert len(build("ShapeFolder", split="train")) == 2
    np.savetxt("shapes/cup/train/a.xyz", layouts.cloud(0, 0))
    with pytest.raises(InputError, match="two formats"):
        build("ShapeFolder")


def test_named_shapes_renumber_their_parts():
    layouts.write(layouts.shapenetpart)
    cars = build("ShapeNetPart", names=["02958343/s1"])
    assert cars.metainfo["parts_per_class"] == [4]
    assert cars[0]["data_samples"].gt_pts_seg.pts_semantic_mask.unique().tolist() == [0, 1]


def test_many_files_are_parsed_in_parallel(monkeypatch):
    monkeypatch.setattr(cache, "MIN_PARALLEL_FILES", 2)
    layouts.write(layouts.modelnet_text)
    assert_holds(build("ModelNet", split="test")[39], 39, 3)


def test_point_berts_modelnet_has_normals_and_runs_no_code():
    root = Path(layouts.write(layouts.modelnet_packed))
    points = build("ModelNet", split="test", normals=True)[5]["inputs"]["points"]
    assert points.shape == (24, 6) and (points[:, 3:] == 1).all()
    packed, listing = root / "modelnet40_test_8192pts_fps.dat", root / "modelnet40_test.txt"
    listing.write_text("\n".join(listing.read_text().split()[:-1]))
    with pytest.raises(InputError, match="40 labels do not follow the list"):
        build("ModelNet", split="test")

    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    packed.write_bytes(pickle.dumps([[Trap()], [0]]))
    with pytest.raises(InputError, match="mkdir, which is not an array"):
        build("ModelNet", split="test")
    assert not Path("ran").exists()
    packed.unlink()
    with pytest.raises(InputError, match=f"no {packed.name}"):
        build("ModelNet", split="test")
    listing = root / "modelnet40_train.txt"
    first, *rest = listing.read_text().split()
    listing.write_text("\n".join([*rest, first]))
    with pytest.raises(InputError, match="do not follow the list"):
        build("ModelNet", split="train")


@pytest.mark.parametrize(("kind", "project"), [("ShapeNet55", "Point-BERT"), ("PCN", "PoinTr")])
def test_a_missing_list_is_traced_to_its_repository(kind, project):
    with pytest.raises(InputError, match=rf"not in that download: .* from {project}'s\srepository"):
        build(kind)


def test_farthest_sampling_takes_the_first_points_of_a_cloud_in_that_order():
    cloud, order = np.random.default_rng(0).random((200, 3)), [0]
    gaps = np.linalg.norm(cloud[:, None] - cloud, axis=2)
    while len(order) < 100:
        order.append(gaps[order].min(0).argmax())
    sample = SamplePoints(num_points=30, farthest=True)
    for stored in (cloud, cloud[order]):
        np.testing.assert_array_equal(sample({"points": stored})["points"], cloud[order[:30]])
