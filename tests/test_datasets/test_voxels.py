from pathlib import Path

import layouts
import numpy as np
import pytest
import torch
import trimesh
from tiny import POINT_SEGMENTOR, VOXEL_CLASSIFIER, command, train

from mv3dmae.apis import Inferencer
from mv3dmae.datasets import DropPoints, RandomMirror, RandomStretch, RandomVoxelShift
from mv3dmae.datasets.transforms.packing import to_model_frame
from mv3dmae.errors import InputError
from mv3dmae.fileio.voxels import read_voxels, voxelize, write_voxels
from mv3dmae.registry import DATASETS

HEADER = b"#binvox 1\ndim 2 2 2\ntranslate 0 0 0\nscale 1\ndata\n"


def build(kind, **options):
    return DATASETS.build(dict(type=kind, data_root="shapes", **options))


def test_binvox_stores_y_fastest_then_z():
    Path("a.binvox").write_bytes(HEADER + bytes([0, 1, 1, 1, 0, 4, 1, 1, 0, 1]))
    assert np.argwhere(read_voxels(Path("a.binvox"))).tolist() == [[0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize("density", [0, 0.001, 0.5, 1])
def test_written_grids_read_back_here_and_in_trimesh(density):
    grid = np.random.default_rng(0).random((30, 30, 30)) < density
    write_voxels(grid, Path("a.binvox"), np.zeros(3), 1.0)
    np.testing.assert_array_equal(read_voxels(Path("a.binvox")), grid)
    if density:
        np.testing.assert_array_equal(trimesh.load("a.binvox").matrix, grid)


@pytest.mark.parametrize("content", [b"", b"hello", HEADER, HEADER + b"\1", HEADER + b"\1\x09"])
def test_a_damaged_binvox_file_is_named(content):
    Path("a.binvox").write_bytes(content)
    with pytest.raises(InputError, match=r"^a\.binvox: [^\n]*$"):
        read_voxels(Path("a.binvox"))


def test_real_grids_match_their_mesh(real_data):
    folder = next((real_data / "files/shapenetcore_v2").rglob("*.obj")).parent
    theirs = read_voxels(folder / "model_normalized.solid.binvox")
    command("voxelize", folder, "out", "--size", 128)
    extents = [
        np.ptp(np.argwhere(g), axis=0)
        for g in (theirs, read_voxels(next(Path("out").glob("*.binvox"))))
    ]
    np.testing.assert_allclose(*extents, atol=2)


def test_the_converter_gives_a_boxs_shell_or_volume_and_lists_failures():
    box = layouts.fresh(Path("meshes/box/train/a.STL"))
    trimesh.creation.box((10, 5.5, 3.5)).export(box, file_type="stl")
    Path("meshes/broken.off").write_text("OFF\n9")
    for name, flags, cells in (("shell", (), 10 * 6 * 4 - 8 * 4 * 2), ("solid", ("--solid",), 240)):
        with pytest.raises(SystemExit, match=r"(?s)1 files failed.*broken\.off"):
            command("voxelize", "meshes", name, "--size", 10, *flags)
        grid = read_voxels(Path(name, "box/train/a.binvox"))
        assert grid.sum() == cells
        assert np.ptp(np.argwhere(grid), axis=0).tolist() == [9, 5, 3]
    with pytest.raises(SystemExit, match="grids made with"):
        command("voxelize", "meshes", "shell", "--size", 10, "--solid")


@pytest.mark.parametrize("up", "xyz")
def test_grids_and_points_are_turned_alike(up):
    points = np.random.default_rng(1).normal(size=(40, 3))
    turned = to_model_frame({"voxels": voxelize(points, 7)}, up)["voxels"]
    np.testing.assert_array_equal(
        turned, voxelize(to_model_frame({"points": points}, up)["points"], 7)
    )


def test_converted_shapes_stand_upright():
    trimesh.creation.box((1, 4, 1)).export(layouts.fresh(Path("in/a/test/y_up.glb")))
    trimesh.creation.box((1, 1, 4)).export("in/a/test/z_up.stl")
    command("voxelize", "in", "shapes", "--size", 8)
    grids = [item["inputs"]["voxels"].numpy() for item in build("VoxelFolder", split="test")]
    assert [np.ptp(np.argwhere(grid), axis=0).argmax() for grid in grids] == [1, 1]
    with pytest.raises(InputError, match="RandomTurn needs 'points'"):
        build("VoxelFolder", split="test", pipeline=[dict(type="RandomTurn")])[0]


def test_a_model_with_normals_predicts_from_a_file():
    data = dict(type="ShapeNetPart", data_root=layouts.write(layouts.shapenetpart), normals=True)
    data |= dict(_delete_=True, pipeline=[dict(type="SamplePoints", num_points=12)])
    train(POINT_SEGMENTOR, {f"{s}_dataloader.dataset": data for s in ("train", "val", "test")})
    model, table = Inferencer("run"), np.c_[layouts.cloud(0, 0), np.tile([0.0, 1, 0], (24, 1))]
    np.savetxt("car.txt", table)
    a, b = (r.pred_pts_seg.pts_semantic_mask for r in model(["car.txt", table], category="car"))
    assert len(a) == 24 and torch.equal(a, b)
    np.savetxt("colours.txt", table * 255)
    with pytest.raises(InputError, match="unit normals"):
        model("colours.txt", category="car")


def test_shapenet_v2_holds_out_a_fifth():
    layouts.write(layouts.shapenet_v2)
    train_names, test_names = (
        {shape.name for shape in build("ShapeNetV2Voxels", split=split).shapes}
        for split in ("trainval", "test")
    )
    assert (len(train_names), len(test_names), len(train_names | test_names)) == (8, 2, 10)


def test_a_model_trained_on_grids_predicts_from_grids_only():
    data = dict(type="VoxelFolder", data_root=layouts.write(layouts.voxel_folders), _delete_=True)
    run = train(
        VOXEL_CLASSIFIER, {f"{s}_dataloader.dataset": data for s in ("train", "val", "test")}
    )
    expected = run.task.eval().val_step(next(iter(run.test_dataloader)))[1].pred_score
    model = Inferencer("run", precision="fp32")
    torch.testing.assert_close(model("shapes/b/test/3.binvox")[0].pred_score, expected)
    with pytest.raises(InputError, match="only grids"):
        model(torch.rand(9, 3))


def test_normals_are_served_where_the_layout_has_them():
    layouts.write(layouts.shapenetpart)
    points = build("ShapeNetPart", normals=True)[0]["inputs"]["points"]
    np.testing.assert_allclose(points[:, 3:], -layouts.cloud(0, 1), atol=1e-6)
    layouts.write(layouts.modelnet_text)
    assert (build("ModelNet", normals=True)[0]["inputs"]["points"][:, 3:] == 1).all()
    with pytest.raises(InputError, match="have no normals"):
        DATASETS.build(dict(type="GeneratedShapes", normals=True))


def test_a_smaller_fraction_is_part_of_a_larger():
    quarter, half = (
        {s.name for s in DATASETS.build(dict(type="GeneratedShapes", fraction=f)).shapes}
        for f in (0.25, 0.5)
    )
    assert (len(quarter), len(half)) == (6 * 9, 6 * 18) and quarter < half


def test_augmentations_keep_normals_and_labels_with_their_points():
    np.random.seed(0)
    in_plane = np.random.normal(size=(50, 2)) @ [[1, -1, 0], [0, 1, -1]]
    results = {"points": in_plane, "normals": np.ones((50, 3)), "point_labels": np.arange(50)}
    dropped = DropPoints()(results)
    np.testing.assert_array_equal(dropped["points"], in_plane[dropped["point_labels"]])
    assert 1 < len(set(dropped["point_labels"])) < 50
    for _ in range(6):
        results = RandomMirror()(RandomStretch()(results))
        np.testing.assert_allclose((results["points"] * results["normals"]).sum(1), 0, atol=1e-9)
    grid = np.zeros((5, 5, 5), bool)
    grid[2, 2, 2] = True
    moved = {
        tuple(np.argwhere(RandomVoxelShift()({"voxels": grid})["voxels"])[0]) for _ in range(300)
    }
    assert len(moved) == 27 and (min(moved), max(moved)) == ((1, 1, 1), (3, 3, 3))
