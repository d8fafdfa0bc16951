"""`fit --task parts` and `--task rooms`, on narrow weights."""

import json
from pathlib import Path

import laspy
import narrow
import numpy as np
import pytest
import torch
import torch.nn.functional as F
import trimesh
from scipy.spatial.transform import Rotation
from tiny import command

from mv3dmae.apis import Inferencer, fit_points, point_encoder
from mv3dmae.errors import InputError
from mv3dmae.evaluation import point_probe
from mv3dmae.fileio.annotated import write_annotated
from mv3dmae.fileio.geometry import Request
from mv3dmae.fileio.own_labels import read_own_labels
from mv3dmae.fileio.ply import write_ply_columns
from mv3dmae.fileio.points import read_geometry
from mv3dmae.models import PointLabeller, RoomRenderer, SurfaceRenderer
from mv3dmae.models.necks.point_features import mean_over_views
from mv3dmae.models.room_blocks import MARGIN, cover_floor, cover_scan
from mv3dmae.structures.surface import Surface


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(point_probe, "MIN_STEPS", 60)
    monkeypatch.setattr(point_probe, "EPOCHS", 0)


def mallet(seed):
    """A turned mesh, with each vertex's part."""
    rng = np.random.default_rng(seed)
    length = rng.uniform(4, 5)
    head = trimesh.creation.icosphere(2, rng.uniform(0.9, 1.1)).apply_translation(
        (0, 0, length / 2)
    )
    handle = trimesh.creation.cylinder(0.15, length, sections=8).apply_translation((0, 0, -1.4))
    handle = handle.subdivide().subdivide()
    mesh = head + handle
    mesh.vertices = Rotation.random(rng=rng).apply(mesh.vertices) * rng.uniform(1, 50)
    return mesh, np.repeat(["head", "handle"], [len(head.vertices), len(handle.vertices)])


def room(seed, side=3.0):
    """Rows (N, 6) of a floor, four walls and a table top, and their numbers 2, 6 and 9."""
    rng, count = np.random.default_rng(seed), int(400 * side**2)
    floor = rng.random((count, 3)) * (side, side, 0.01)
    walls = rng.random((count, 3)) * (side, side, 2.4)
    walls[np.arange(count), rng.integers(2, size=count)] = side * rng.integers(2, size=count)
    table = rng.random((400, 3)) * (1, 0.7, 0.01) + (rng.uniform(0.5, 1.4), 1, 0.75)
    labels = np.repeat([2, 6, 9], [count, count, 400])
    colours = rng.integers(100, 160, (len(labels), 3)) + 9 * labels[:, None] * (1, 0, -1)
    return np.c_[np.concatenate([floor, walls, table]), colours], labels


def write_las(path, rows, classes):
    las = laspy.create(point_format=3)
    las.header.scales, las.header.offsets = [0.001] * 3, rows[:, :3].min(0)
    las.x, las.y, las.z = rows[:, :3].T
    las.red, las.green, las.blue = (257 * rows[:, 3:].T).astype(np.uint16)
    las.classification, las.intensity = classes, np.arange(len(rows))
    las.write(path)


def test_the_mean_over_views_is_that_of_upsampled_maps():
    maps, pixels = torch.randn(3, 16, 5), torch.randint(56, (3, 40, 2))
    weights = torch.rand(3, 40) * (torch.rand(3, 40) > 0.5)
    upsampled = F.interpolate(maps.mT.unflatten(2, (4, 4)), 56, mode="bilinear").permute(0, 2, 3, 1)
    sampled = upsampled[torch.arange(3)[:, None], pixels[..., 0], pixels[..., 1]]
    expected = (sampled * weights[..., None]).sum(0) / weights.sum(0).clamp_min(1e-9)[:, None]
    torch.testing.assert_close(mean_over_views(maps, pixels.float(), weights, 56), expected)


def test_a_camera_sees_the_near_side_of_a_ball_at_the_right_pixels():
    ball = trimesh.creation.icosphere(3)
    points, colours = np.float32(ball.vertices), np.float32(ball.vertices + 1) / 2
    renderer = SurfaceRenderer(cameras=[(90, 0)], image_size=64, perspective=0)
    views, pixels, weights = renderer.observe(
        torch.from_numpy(points), Surface(points, np.int32(ball.faces), colours)
    )
    near, far = points[:, 0] > 0.5, points[:, 0] < -0.3
    assert weights[0, near].all() and not weights[0, far].any()
    shown = 1 - views[0][:, *pixels[0, near].round().long().T].T
    assert F.cosine_similarity(shown, torch.from_numpy(colours[near])).min() > 0.998


def test_cameras_stand_in_a_room_and_do_not_see_through_its_walls():
    grid = np.indices((40, 40)).reshape(2, -1).T / 16
    ends = [np.c_[np.full(len(grid), x), grid] for x in (0.0, 2.4, 2.45 + 0.9)]
    points = np.concatenate([np.c_[grid, np.zeros(len(grid))], *ends])
    weights = (
        RoomRenderer(colours=False, spacing=4, image_size=56).observe(torch.tensor(points)).weights
    )
    floor, first, second, behind = weights.any(0).float().split(len(grid))
    assert min(first.mean(), second.mean()) > 0.7 and floor.mean() > 0.4 and behind.mean() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_every_point_is_one_tiles_own_and_comes_with_its_surroundings(seed):
    floor = np.random.default_rng(seed).random((900, 2)) * (19, 7.5) + 4e3
    tiles = list(cover_floor(floor, 6))
    assert sorted(np.concatenate([index[:count] for index, count in tiles])) == list(range(900))
    for index, count in tiles:
        gaps = np.abs(floor[:, None] - floor[index[:count]]).max(2).min(1)
        assert set(np.flatnonzero(gaps < MARGIN)) <= set(index) and len(set(index)) == len(index)
    assert len(tiles) == 8


def test_each_storey_is_a_tile_of_its_own():
    rows, labels = room(0)
    storey = np.r_[rows[:, :3], rows[labels == 2, :3] + (0, 0, 2.4)]
    tiles = list(cover_scan(np.r_[storey, storey + np.r_[0, 0, 2.8], storey + np.r_[0, 0, 5.6]], 6))
    assert [set(index // len(storey)) for index, _ in tiles] == [{0}, {1}, {2}]
    assert len(list(cover_scan(storey * (1, 1, 3), 6))) == 1


def test_a_text_scan_keeps_its_numeric_columns():
    Path("a.csv").write_text(",x,y,z,time,label\n0,.5,0,0,,-1\n1,1,0,0,7,wall\n2,0,1,0,8,wall\n")
    Path("b.xyz").write_text("0.5 0 0 255 0 9\n1 0 0 0 200 9\n0 1 0 1 2 3\n")
    fields = {}
    for name in ("a.csv", "b.xyz"):
        write_annotated(Path(name), Path("out"), np.arange(3), np.ones(3), np.eye(3), "abc")
        fields |= read_geometry(Path("out.ply"), Request(fields=True)).fields
    np.testing.assert_array_equal([fields["index"], fields["time"]], [[0, 1, 2], [np.nan, 7, 8]])
    assert fields["green"].tolist() == [0, 200, 2] and fields["green"].dtype == np.uint8


def test_rooms_may_be_coarse_meshes_and_a_second_format_is_no_second_file(tmp_path):
    Path("rooms").mkdir()
    for number in range(2):
        box = trimesh.creation.box((3 + number, 3, 2.5))
        box.export(f"rooms/{number}.ply")
        names = np.array(["floor", "wall", "ceiling"])[
            box.face_normals[:, 2].round().astype(int) + 1
        ]
        Path(f"rooms/{number}.labels").write_text("\n".join(names))
    model = narrow.points(tmp_path, "rooms", spacing=4.0, colours=False)
    report = fit_points("rooms", "m.pth", "rooms", model=model)
    assert report.trained_on == 2 and report.accuracy > 90 and report.confusion.sum() > 20_000
    box.export("rooms/1.off")
    with pytest.raises(InputError, match="one shape in two formats"):
        fit_points("rooms", "m.pth", "rooms", model=model)


def test_labels_may_be_for_vertices_or_faces_beside_the_file_or_in_it():
    corners = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n2 0 0\n"
    Path("a.off").write_text(f"OFF\n5 2 0\n{corners}4 0 1 2 3\n3 1 4 2\n")
    Path("a.labels").write_bytes(b"Parts of a\r\nlabel\r\n\r\ndoor\r\n-1\r\n")
    own = read_own_labels(Path("a.off"))
    quad = (own.geometry.faces != 4).all(1)
    assert own.names == ["door"] and own.per_face and (own.labels == np.where(quad, 0, -1)).all()
    header = "ply\nformat ascii 1.0\nelement vertex 5\n" + "".join(
        f"property float {a}\n" for a in "xyz"
    )
    header += (
        "element face 2\nproperty list uchar int vertex_indices\nproperty int Label\nend_header\n"
    )
    Path("b.ply").write_text(f"{header}{corners}4 0 1 2 3 7\n3 1 4 2 3\n")
    own = read_own_labels(Path("b.ply"))
    assert [own.names[label] for label in own.labels] == np.where(quad, "7", "3").tolist()
    Path("c.csv").write_text("x;y;z;class\n0;0;0;3.0\n1;0;0;3\n0;1;0;-1\n")
    assert read_own_labels(Path("c.csv")).labels.tolist() == [0, 0, -1]
    for text in ("a\nb\na\n", "1\n2\n3\n4\n5\n6\n"):
        Path("a.labels").write_text(text)
        with pytest.raises(InputError, match="labels for 5 points or 2 faces"):
            read_own_labels(Path("a.off"))


def test_parts_are_learnt_from_turned_and_partly_labelled_meshes(tmp_path, capfd):
    model = narrow.points(tmp_path, "parts")
    Path("tools").mkdir()
    for seed in range(3):
        mesh, parts = mallet(seed)
        mesh.export(f"tools/{seed}.ply")
        given = [parts, parts[mesh.faces[:, 0]], np.where(np.arange(len(parts)) % 3, "-1", parts)]
        Path(f"tools/{seed}.labels").write_text(
            "\n".join(given[seed]).title() if seed else "\n".join(parts)
        )
    mallet(3)[0].export("tools/unlabelled.ply")
    command("fit", "tools", "--task", "parts", "--out", "m.pth", "--model", model, "--json")
    report = json.loads(capfd.readouterr().out)
    assert report["names"] == ["handle", "head"] and min(report["iou"].values()) > 85

    mesh, parts = mallet(9)
    mesh.export("new.ply")
    command("predict", "m.pth", "new.ply", "--json", "--out-dir", "out")
    (result,) = json.loads(capfd.readouterr().out)
    assert np.mean(np.array(result["names"])[result["labels"]] == parts) > 0.9
    assert 0.5 <= min(result["confidence"]) < max(result["confidence"]) <= 1
    written = trimesh.load_mesh("out/new.ply.pred.ply", process=False)
    np.testing.assert_array_equal(written.faces, mesh.faces)
    np.testing.assert_allclose(written.vertices, mesh.vertices, rtol=1e-6)
    assert written.metadata["_ply_raw"]["vertex"]["data"]["label"].tolist() == result["labels"]

    command("embed", "tools", "--task", "parts", "--out", "f.npz", "--model", model)
    stored, (one,) = np.load("f.npz"), Inferencer(point_encoder("parts", model))("tools/0.ply")
    assert stored["counts"].tolist() == [len(parts)] * 4 and one.feature.any(1).all()
    np.testing.assert_allclose(stored["features"][: len(parts)], one.feature, atol=0.05)


def test_a_speck_takes_its_next_best_label_and_a_small_part_stays(tmp_path):
    parts = point_encoder("parts", narrow.points(tmp_path, "parts")).shared_parts()
    head = dict(type="PartHead", parts_per_class=[3])
    labeller = PointLabeller(**parts, head=head, least_shares=[0.01, 0.01, 0.001])
    scores = torch.tensor([[0.8, 0.1, 0.1]] * 198 + [[0.3, 0.6, 0.1], [0.1, 0.2, 0.7]])
    expected = torch.tensor([[0.75, 0, 0.25], [0.125, 0, 0.875]])
    torch.testing.assert_close(labeller._without_specks(scores)[-2:], expected)


def test_small_clouds_of_different_lengths_are_labelled(tmp_path):
    Path("tools").mkdir()
    for seed in range(3):
        mesh, parts = mallet(seed)
        np.save(f"tools/{seed}.npy", mesh.vertices[:: seed + 1])
        Path(f"tools/{seed}.labels").write_text("\n".join(parts[:: seed + 1]))
    fit_points("tools", "m.pth", "parts", model=narrow.points(tmp_path, "parts"), clean=False)
    for step, result in enumerate(Inferencer("m.pth")("tools", clean=False), 1):
        assert (
            np.mean(result.pred_pts_seg.pts_semantic_mask.numpy() == (parts[::step] == "head"))
            > 0.9
        )
    assert len(Inferencer("m.pth")(np.eye(3))[0].pred_pts_seg.confidence) == 3


def test_a_held_out_file_is_not_trained_on(tmp_path):
    for seed, split in enumerate(["train", "train", "train", "test"]):
        mesh, parts = mallet(seed)
        Path("tools/mallet", split).mkdir(parents=True, exist_ok=True)
        mesh.export(f"tools/mallet/{split}/{seed}.ply")
        swapped = np.where(parts == "head", "handle", "head")
        Path(f"tools/mallet/{split}/{seed}.labels").write_text(
            "\n".join(swapped if seed == 3 else parts)
        )
    report = fit_points(
        "tools", "m.pth", "parts", model=narrow.points(tmp_path, "parts"), pose="fixed"
    )
    assert report.accuracy < 20 and report.trained_on == 3


def test_rooms_are_learnt_from_las_classes_and_a_wide_scan_keeps_its_columns(tmp_path, capfd):
    model = narrow.points(tmp_path, "rooms", spacing=4.0)
    Path("scans").mkdir()
    for seed in range(2):
        rows, labels = room(seed)
        write_las(f"scans/{seed}.las", rows, labels * (np.arange(len(labels)) % 2))
    report = fit_points("scans", "m.pth", "rooms", model=model)
    assert report.iou.keys() == {"2", "6", "9"} and min(report.iou.values()) > 80

    pieces = [room(seed) for seed in range(5, 8)]
    rows = np.concatenate(
        [r + np.r_[3.1 * i + 5e5, 4e6, 90, 0, 0, 0] for i, (r, _) in enumerate(pieces)]
    )
    true = np.concatenate([labels for _, labels in pieces])
    write_las("wide.laz", rows, np.ones(len(rows), int))
    rows[7, :3] = np.nan
    columns = dict(zip(("x", "y", "z", "red", "green", "blue"), rows.T, strict=True))
    write_ply_columns(Path("wide.ply"), columns | {"label": true, "time": np.arange(len(rows)) / 3})
    command("predict", "m.pth", "wide.laz", "wide.ply", "--json", "--out-dir", "out")
    from_las, from_ply = json.loads(capfd.readouterr().out)
    assert np.mean(from_las["labels"] == true) > 0.93 and from_ply["labels"][7] == -1

    source, copy = laspy.read("wide.laz"), laspy.read("out/wide.laz.pred.laz")
    assert all((copy[name] == source[name]).all() for name in ("X", "Z", "red", "intensity"))
    assert copy.label.tolist() == from_las["labels"]
    fields = read_geometry(Path("out/wide.ply.pred.ply"), Request(fields=True)).fields
    assert fields["label"].tolist() == from_ply["labels"] and (fields["source_label"] == true).all()
    np.testing.assert_array_equal([fields[n] for n in columns], list(columns.values()))
    assert fields["time"][1] == 1 / 3


def test_rooms_without_colours_and_bad_folders(tmp_path):
    model = narrow.points(tmp_path, "rooms", spacing=4.0, colours=False)
    Path("scans").mkdir()
    rows, labels = room(0)
    np.save("scans/a.npy", 1000 * rows[:, :3])
    with pytest.raises(InputError, match=r"has no a\.labels beside it"):
        fit_points("scans", "m.pth", "rooms", model=model)
    np.savetxt("scans/a.labels", labels * 0)
    with pytest.raises(InputError, match="two different labels"):
        fit_points("scans", "m.pth", "rooms", model=model, units="mm")
    np.savetxt("scans/a.labels", labels)
    assert fit_points("scans", "m.pth", "rooms", model=model, units="mm").accuracy is None
    rows, labels = room(1)
    (result,) = Inferencer("m.pth")(rows[:, :3])
    assert np.mean(result.pred_pts_seg.pts_semantic_mask.numpy() == labels) > 0.85
