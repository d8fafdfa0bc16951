import json
from pathlib import Path

import numpy as np
import pytest
import shapely
import trimesh
from scipy.spatial.transform import Rotation
from tiny import command

from benchmarks.duplicates import KINDS, index_of, planted
from benchmarks.parts import gear, plate
from mv3dmae.apis import find_duplicates
from mv3dmae.datasets.generated import generate_shape
from mv3dmae.ops.registration import as_cloud, overlays

RNG = np.random.default_rng


def hook():
    """Four bars that no turn makes into their own mirror image."""
    bars = [
        ((0, 0, 0), (9, 1, 1)),
        ((8, 0, 0), (9, 5, 1)),
        ((8, 4, 0), (9, 5, 4)),
        ((0, 0, 0), (1, 2, 1)),
    ]
    return trimesh.util.concatenate([trimesh.creation.box(bounds=bounds) for bounds in bars])


def indexed(shapes):
    Path("index/files").mkdir(parents=True)
    for name, shape in shapes.items():
        shape.export(f"index/files/{name}")
    return index_of(Path("index").absolute())


def names(groups):
    return [[path.stem for path in group.paths] for group in groups]


@pytest.mark.parametrize("seed", range(4))
def test_registration_recovers_a_motion_between_two_samples(seed):
    a, b = (trimesh.sample.sample_surface(hook(), 4096, seed=2 * seed + i)[0] for i in range(2))
    turn = Rotation.random(rng=seed).as_matrix() * (-1) ** seed
    first, second = as_cloud(a), as_cloud(b @ turn * 30 + 1e5)
    best = overlays(first, second, mirror=True)[0]
    np.testing.assert_allclose(first.frame @ best.matrix @ second.frame.T, turn, atol=0.05)
    assert best.mirrors == bool(seed % 2) and best.misfit < 1.2


def test_every_kind_of_copy_is_found_and_near_misses_are_not():
    rng = RNG(0)
    shapes = {f"hook {kind}.ply": planted(hook(), kind, rng) for kind in KINDS}
    shapes |= {f"plate{holes}.stl": plate(holes, RNG(1)) for holes in (3, 4)}
    shapes |= {f"gear{teeth}.stl": gear(teeth, RNG(1)) for teeth in (18, 20)}
    shapes["gear20 again.glb"] = planted(gear(20, RNG(1)), "shuffled", rng)
    shapes["longer.obj"] = hook().apply_scale([1.1, 1, 1])
    gears, hooks = find_duplicates(indexed(shapes))
    assert names([gears, hooks]) == [["gear20 again", "gear20"], sorted(f"hook {k}" for k in KINDS)]
    assert hooks.mirrored == [path.stem == "hook mirrored" for path in hooks.paths]
    assert gears.mirrored == [False, False]


def test_the_command_marks_mirrors_and_sizes_and_lists_lost_files(capfd):
    metres = hook().apply_scale(0.001)  # glTF is in metres, and the others in millimetres.
    shapes = {"a.stl": hook(), "b.glb": metres, "c.obj": hook().apply_scale(2)}
    indexed(shapes | {"d.off": hook().apply_scale([-1, 1, 1]), "gone.stl": hook()})
    Path("index/files/gone.stl").unlink()
    with pytest.raises(SystemExit, match=r"gone\.stl"):
        command("duplicates", "index")
    lines = [line.rpartition("/")[2] for line in capfd.readouterr().out.splitlines()]
    assert lines[:4] == ["a.stl", "b.glb", "c.obj (2 times the size)", "d.off (mirror image)"]
    with pytest.raises(SystemExit):
        command("duplicates", "index", "--json")
    (group,) = json.loads(capfd.readouterr().out)
    assert len(group["paths"]) == 4 and group["scales"] == [1, 1, 2, 1]


def test_many_copies_of_one_shape_make_one_group():
    shapes = {f"{n:02}.ply": planted(hook(), "shuffled", RNG(n)) for n in range(14)}
    assert list(map(len, names(find_duplicates(indexed(shapes))))) == [14]


def test_sparse_clouds_are_duplicates_only_if_they_share_their_points():
    clouds = {f"{seed}.ply": generate_shape("bottle", 3000, seed) for seed in range(5)}
    clouds["turned.ply"] = Rotation.random(rng=0).apply(RNG(0).permutation(clouds["2.ply"])) * 7
    index = indexed({name: trimesh.PointCloud(points) for name, points in clouds.items()})
    assert names(find_duplicates(index)) == [["2", "turned"]]


def test_a_small_hole_or_a_slimmer_rod_is_another_part():
    def drilled(holes):
        outline = shapely.box(0, 0, 160, 60)
        for x, y in [(9, 9), (9, 51), (151, 9), (151, 51)][:holes]:
            outline -= shapely.Point(x, y).buffer(3)
        return trimesh.creation.extrude_polygon(outline, 3)

    shapes = {f"{holes} holes.stl": drilled(holes) for holes in (3, 4)}
    shapes |= {f"{length}.stl": trimesh.creation.cylinder(3, length) for length in (150, 160, 170)}
    shapes |= {"fine.obj": trimesh.creation.cylinder(3, 150, 64), "4.obj": drilled(4).subdivide()}
    assert names(find_duplicates(indexed(shapes))) == [["150", "fine"], ["4 holes", "4"]]


def test_tables_are_read_with_their_columns(encoder, capfd):
    Path("scans").mkdir()
    for name in "ab":
        np.savetxt(f"scans/{name}.txt", np.c_[np.arange(900), generate_shape("chair", 900, 0)])
    columns = ["--columns", "_", "x", "y", "z"]
    command("index", "scans", "--out", "index", "--model", encoder, *columns)
    command("duplicates", "index", *columns)
    command("explore", "index", "--out", "page.html", "--model", encoder, *columns)
    assert "Groups: 1, with 2 files" in capfd.readouterr().err
