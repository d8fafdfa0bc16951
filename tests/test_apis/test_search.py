import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread, imsave
from scipy.spatial.transform import Rotation
from tiny import ROOT, command

from mv3dmae.apis import ShapeIndex
from mv3dmae.datasets.generated import generate_shape
from mv3dmae.engine import ModelBundle
from mv3dmae.errors import InputError
from mv3dmae.evaluation import similarity
from mv3dmae.evaluation.ranker import Ranker
from mv3dmae.structures.sections import or_whole

INDEX_FORMAT_1 = Path(__file__).parent / "data" / "index_format_1"


def test_a_turned_copy_and_a_photo_find_matches(encoder, shapes, capfd):
    shutil.copy(encoder, "model.pth")
    command("index", shapes, "--out", "index", "--model", "model.pth")
    Path("model.pth").unlink()
    np.save("query.npy", Rotation.from_rotvec([1, 2, 3]).apply(np.load("shapes/chair/4.npy")) * 9)
    imsave("photo.jpg", np.eye(40))
    Path("broken.png").touch()
    capfd.readouterr()
    with pytest.raises(SystemExit, match=r"broken\.png: not a readable photo"):
        command(
            "search",
            "index",
            "photo.jpg",
            "broken.png",
            "query.npy",
            "-k",
            3,
            "--json",
            "--out-dir",
            "out",
        )
    photo, shape = json.loads(capfd.readouterr().out)
    assert (photo["path"], len(photo["matches"]), shape["path"]) == ("photo.jpg", 3, "query.npy")
    assert shape["matches"][0]["path"] == str(Path("shapes/chair/4.npy").resolve())
    assert shape["matches"][0]["score"] > 0.99 > shape["matches"][2]["score"]
    assert (
        imread("out/query.npy.matches.png").std() > 0.02 < imread("out/photo.jpg.matches.png").std()
    )


def test_indexing_again_embeds_only_what_changed(encoder, shapes):
    index, failures = ShapeIndex.create("index", model=encoder), []
    assert index.update(shapes) == (18, 0, 0) and index.update(shapes) == (0, 18, 0)
    lamp, changed = generate_shape("lamp", 1500, 0), Path("shapes/chair/0.npy")
    assert index.search(lamp)[0].matches[0].score < 0.99
    times = changed.stat()
    np.save(changed, lamp)
    os.utime(changed, ns=(times.st_atime_ns, times.st_mtime_ns))
    Path("shapes/table/1.npy").unlink()
    Path("shapes/table/2.npy").write_text("Damaged")
    Path("more").mkdir()
    Path("shapes/table/3.npy").rename(os.fsdecode(b"more/caf\xe9.npy"))
    assert index.update("more") == (1, 0, 0)
    assert index.update(shapes, failures=failures) == (1, 14, 3) and len(failures) == 1
    matches = index.search(lamp, k=99)[0].matches
    assert len(matches) == 16 and matches[0].path == changed.resolve()


def test_an_index_keeps_its_model_and_spares_other_folders(encoder, shapes):
    ShapeIndex.create("index", model=encoder)
    assert ShapeIndex.create("index", model=encoder).model_name == str(encoder)
    other = INDEX_FORMAT_1 / "encoder.pth"
    for options in ({"pose": "upright"}, {"model": other}):
        with pytest.raises(InputError, match="was made with"):
            ShapeIndex.create("index", **options)
    with pytest.raises(InputError, match="is not an index"):
        ShapeIndex.create(shapes, model=encoder)
    with closing(sqlite3.connect("index/shapes.sqlite")) as db:
        db.execute("PRAGMA user_version=3")
    with pytest.raises(InputError, match="Upgrade"):
        ShapeIndex("index")


def test_an_index_spares_a_checkpoint_that_has_its_encoders_name(encoder):
    Path("run").mkdir()
    shutil.copy(encoder, "run/encoder.pth")
    with pytest.raises(InputError, match="is not an index"):
        ShapeIndex.create("run", model=encoder)
    ShapeIndex.create("index", model=encoder)
    Path("index/shapes.sqlite").unlink()  # As a kill between its two files leaves it.
    assert ShapeIndex.create("index", model=encoder).pose == "any"


def test_an_index_follows_a_move_and_remembers_the_up_axis(encoder, shapes):
    ShapeIndex.create("index", model=encoder, pose="upright").update(shapes, up="x")
    np.save("shapes/lamp.npy", generate_shape("lamp", 1500, 0))
    index = ShapeIndex("index")
    assert index.update(shapes) == (1, 18, 0)
    (found,) = ShapeIndex("index").search("shapes/lamp.npy", k=99)
    assert {found.up, *(match.up for match in found.matches)} == {"x"}
    shapes.rename("moved")
    Path("moved/lamp.npy").unlink()
    assert index.update("moved") == (18, 0, 18)
    assert index.update("moved", prune=True) == (0, 18, 1)
    Path("moved").rename("unplugged")
    Path("other/chair").mkdir(parents=True)
    np.save("other/chair/0.npy", generate_shape("lamp", 1500, 1))
    assert index.update("other") == (1, 0, 0) and index.up_axis == "x"


def test_of_two_first_runs_the_later_cannot_bring_its_own_encoder(encoder, shapes, monkeypatch):
    def open_while_another_run_finishes(model):
        monkeypatch.setattr(ModelBundle, "open", open_model)
        ShapeIndex.create("index", model=encoder, pose="fixed").update(shapes)
        return open_model(model)

    open_model = ModelBundle.open
    monkeypatch.setattr(ModelBundle, "open", open_while_another_run_finishes)
    with pytest.raises(InputError, match="was made with"):
        ShapeIndex.create("index", model=encoder, pose="any")
    index = ShapeIndex("index")
    (found,) = index.search("shapes/chair/4.npy", k=99)
    assert len(found.matches) == 18 and found.matches[0].score > 0.999
    shutil.rmtree("index")
    ShapeIndex.create("index", model=encoder, pose="fixed")
    with pytest.raises(InputError, match="made anew"):
        index.update(shapes)


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_files_behind_a_link_to_an_unplugged_disk_stay(encoder, shapes, leaves_mount_point):
    Path("shapes/chair").rename("disk")
    Path("shapes/chair").symlink_to("../disk")
    Path("shapes/one.npy").symlink_to("../disk/0.npy")
    index, failures = ShapeIndex.create("index", model=encoder), []
    assert index.update(shapes) == (19, 0, 0)
    Path("disk/5.npy").unlink()
    assert index.update(shapes) == (0, 18, 1)
    for prune, changes in ((False, (0, 18, 0)), (True, (6, 12, 0))):
        Path("disk").rename("away")
        if leaves_mount_point:
            Path("disk").mkdir()
        assert index.update(shapes, prune=prune, failures=failures) == (0, 12, 6 * prune)
        Path("away").replace("disk")
        assert index.update(shapes) == changes
    assert all("one.npy" in str(failure) for failure in failures)


def test_a_killed_run_keeps_what_it_had_done(encoder, shapes):
    index = ShapeIndex.create("index", model=encoder)
    last = Path("shapes/table/9.txt")
    with last.open("w") as file:  # Slow enough to be killed in.
        file.writelines(["0.5;1,25;3\n"] * 3_000_000)
    run = [sys.executable, "-m", "mv3dmae", "index", shapes, "--out", "index"]
    process = subprocess.Popen(run, env={**os.environ, "PYTHONPATH": str(ROOT)})
    while len(index.store.stamps()) < 16 and process.poll() is None:
        time.sleep(0.02)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    last.unlink()
    assert index.update(shapes) == (2, 16, 0)


def test_a_format_1_index_still_opens():
    (found,) = ShapeIndex(INDEX_FORMAT_1).search(generate_shape("table", 1500, 2), k=20)
    assert found.matches[0].path == Path("/shapes/table/2.npy") and len(found.matches) == 18


@pytest.mark.parametrize("count", [1, 2, 50, 400])
@pytest.mark.parametrize("reranks", [False, True])
def test_every_member_finds_itself_with_or_without_compression(count, reranks, monkeypatch):
    monkeypatch.setattr(similarity, "MAX_EXACT", 100)
    monkeypatch.setattr(similarity, "COMPRESSED_DIMS", 12)
    rng = np.random.default_rng(0)
    vectors = (5 + rng.normal(size=(count, 12)) @ rng.normal(size=(12, 48))).astype(np.float32)
    ranker = Ranker(vectors.astype(np.float16), or_whole(None, vectors), reranks)
    assert ranker.members[0].shape[1] == (12 if count > 100 else 48)
    for place, vector in enumerate(vectors):
        assert ranker.top(vector + rng.normal(0, 0.01, 48), 1) == (
            [place],
            [pytest.approx(1, abs=0.03 if reranks else 0.01)],
        )
