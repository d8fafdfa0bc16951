import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from mv3dmae.errors import InputError
from mv3dmae.fileio.folders import shapes_below
from mv3dmae.registry import DATASETS


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")


def listed(folder):
    return [str(path.relative_to(folder)) for path in shapes_below(Path(folder))]


def test_every_3d_file_is_listed_and_no_companion(caplog):
    shapes = ["a.FBX", "a.stl", "b.blend", "c.las", "d.ply.gz", "e.gltf", "lone.bin", "note.txt"]
    beside = ["a.mtl", "a.labels", "a.boxes", "skin.PNG", "skin.tga", "README", "notes.txt"]
    beside += ["labels.csv", "LICENSE-MIT.txt", "a.stl.pred.ply", ".hidden.fbx", "e data.bin"]
    touch(*(f"in/{name}" for name in shapes + beside))
    buffers = [{"uri": "e%20data.bin"}, {"byteLength": 12}]  # meshopt's second has no file.
    Path("in/e.gltf").write_text(json.dumps({"buffers": buffers}))
    assert listed("in") == shapes and not caplog.text


def test_what_may_be_a_shape_is_counted(caplog):
    touch("in/a.stl", "in/b.h5", "in/c.unheard")
    Path("in/disk").symlink_to("/nowhere")
    assert listed("in") == ["a.stl"]
    assert "2 files of formats that are not read here (.h5 .unheard), as in/b.h5" in caplog.text
    assert "1 links that lead nowhere, as in/disk" in caplog.text


def test_a_linked_folder_is_listed_once_and_by_its_own_name():
    touch(*(f"in/{n}/a.stl" for n in range(7)), "outside/deep/b.stl", "beside.stl")
    for a, b in permutations(range(7), 2):
        Path(f"in/{a}/to_{b}").symlink_to(f"../{b}")
    Path("in/0/up").symlink_to("../..")
    for name in ("x", "y"):
        Path("in", name).symlink_to("../outside")
    assert listed("in") == [*(f"{n}/a.stl" for n in range(7)), "x/deep/b.stl"]


def test_a_data_set_names_an_unreadable_file_unless_it_has_been_converted(caplog):
    touch("in/chair/train/a.fbx", "in/chair/train/b.fbx")
    config = dict(type="ShapeFolder", data_root="in", split="trainval")
    points = np.random.default_rng(0).random((50, 3))
    np.save("in/chair/train/a.npy", points)
    with pytest.raises(InputError, match=r"b\.fbx"):
        DATASETS.build(config)
    np.save("in/chair/train/b.npy", points)
    assert [s.name for s in DATASETS.build(config).shapes] == ["chair/a.npy", "chair/b.npy"]
    assert "Passing over 2 files beside a mesh or a cloud" in caplog.text
