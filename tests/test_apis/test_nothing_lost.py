"""Commands pass over no shape, replace no foreign file, and take any name and any install."""

import io
import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
import trimesh
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.image import imread, imsave
from scipy.ndimage import binary_erosion
from tiny import CLASSIFIER, ROOT, command

from mv3dmae.cache_folder import cache_folder
from mv3dmae.errors import InputError
from mv3dmae.evaluation.tables import write_tables
from mv3dmae.fileio.voxels import read_voxels, write_voxels
from mv3dmae.registry import DATASETS
from mv3dmae.structures import Layer, Picture
from mv3dmae.visualization import draw_rows, fonts
from mv3dmae.visualization.scenes import draw_layer, write_layer

LATIN_1 = os.fsdecode(b"caf\xe9")


def test_unreadable_formats_fail_by_name_and_the_rest_is_done(encoder, shapes, capfd):
    for name in ("a.fbx", "b.usdz", "a.mtl", "notes.txt", "skin.png"):
        Path(shapes, "chair", name).write_text("x")
    for arguments in (
        ("index", shapes, "--out", "index", "--model", encoder),
        ("fit", shapes, "--out", "m.pth", "--model", encoder),
        ("embed", shapes, "--out", "f.npz", "--model", encoder),
        ("predict", "m.pth", shapes),
        ("voxelize", shapes, "grids", "--size", 4),
    ):
        with pytest.raises(SystemExit, match=r"^error: 2 f.*\n.*a\.fbx: .*\n.*b\.usdz: .*$"):
            command(*arguments)
    printed = capfd.readouterr().out
    assert "18 embedded" in printed and "from 18 shapes" in printed and "18 z-up" in printed
    assert printed.count(".npy: ") == 18 == len(np.load("f.npz")["paths"])


@pytest.mark.parametrize(
    "arguments",
    [("render", "shapes/chair/0.npy"), ("analyze-logs", "scalars.json")],
    ids=lambda arguments: arguments[0],
)
def test_a_picture_replaces_only_an_earlier_one(arguments, shapes):
    Path("scalars.json").write_text('{"step": 1, "loss": 2}')
    imsave("photo.png", np.eye(4))
    Path("link.png").symlink_to("unplugged/photo.png")
    photo = Path("photo.png").read_bytes()
    for name in ("photo.png", "link.png"):
        with pytest.raises(SystemExit, match=f"{name} exists and is not this command's"):
            command(*arguments, "--out", name)
    assert Path("photo.png").read_bytes() == photo and Path("link.png").is_symlink()
    Path("out.png").touch()  # As `mktemp` leaves it.
    for _ in range(2):
        command(*arguments, "--out", "out.png")
    assert imread("out.png").std() > 0.02


def test_no_other_output_replaces_a_foreign_file(encoder):
    foreign = ["a.onnx", "a.json", "a.png", "reconstruction.png", "table.csv", "scan_boxes.ply"]
    for name in foreign:
        Path(name).write_text('{"mine": 1}')
    for arguments in (
        ("export", encoder, "--out", "a.onnx"),
        ("test", CLASSIFIER, encoder, "--out", "a.json"),
        ("browse-dataset", CLASSIFIER, "--out", "a.png"),
        ("demo", "--work-dir", "."),
    ):
        with pytest.raises(SystemExit, match="exists and is not this command's"):
            command(*arguments)
    results, costs = {"a": [{"accuracy": 1.0}]}, {"a": (1, 1)}
    with pytest.raises(InputError, match=r"table\.csv exists"):
        write_tables(results, costs, Path())
    with pytest.raises(InputError, match=r"scan_boxes\.ply exists"):
        write_layer(Layer(np.eye(3), boxes=np.ones((1, 7))), Path("scan"))
    assert {Path(name).read_text() for name in foreign} == {'{"mine": 1}'}
    for size in (1, 2):
        write_tables(results, costs, Path("sweep"))
        write_layer(Layer(size * np.eye(3)), Path("own"))
    np.testing.assert_array_equal(trimesh.load("own.ply").vertices, 2 * np.eye(3))


def test_voxelize_follows_its_files_and_spares_other_grids(capfd, caplog):
    def cells(name):
        return np.ptp(np.argwhere(read_voxels(Path(f"out/{name}.binvox"))), axis=0) + 1

    Path("in").mkdir()
    for name in ("same", "changed", "damaged", "edited", "foreign", "gone"):
        trimesh.creation.box((8, 8, 8)).export(f"in/{name}.stl")
    write_voxels(np.ones((2, 2, 2)), Path("out/foreign.binvox"), np.zeros(3), 1.0)
    command("voxelize", "in", "out", "--size", 8)
    write_voxels(np.ones((3, 3, 3)), Path("out/edited.binvox"), np.zeros(3), 1.0)
    for name in ("changed", "edited", "foreign"):
        trimesh.creation.box((8, 3.5, 1.5)).export(f"in/{name}.stl")
    Path("in/damaged.stl").write_text("")
    Path("in/gone.stl").unlink()
    with pytest.raises(SystemExit, match=r"damaged\.stl"):
        command("voxelize", "in", "out", "--size", 8)
    assert "1 z-up grids written to out and 3 kept" in capfd.readouterr().out
    assert {path.stem: cells(path.stem).tolist() for path in Path("out").glob("*.binvox")} == {
        "same": [8, 8, 8],
        "changed": [8, 4, 2],
        "edited": [3, 3, 3],
        "foreign": [2, 2, 2],
        "gone": [8, 8, 8],
    }
    assert "whose file has gone, as out/gone.binvox" in caplog.text
    assert "older than their file" in caplog.text


def test_every_command_takes_names_that_are_not_utf_8(encoder, shapes, monkeypatch):
    root = shapes.rename(LATIN_1)
    folder = (root / "chair").rename(root / LATIN_1)
    odd = (folder / "0.npy").rename(folder / f"{LATIN_1}.npy")
    long = (folder / "1.npy").rename(folder / f"{'椅' * 81}.npy")  # 247 bytes.

    def printed(*arguments):
        stream = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            command(*arguments)
        return stream.buffer.getvalue().decode()

    model, index, out = f"{LATIN_1}.pth", f"{LATIN_1}.index", f"{LATIN_1}.out"
    assert "from 18 shapes" in printed("fit", root, "--out", model, "--model", encoder)
    assert r"caf\udce9.npy: caf\udce9" in printed("predict", model, odd, long, "--out-dir", out)
    (record,) = json.loads(printed("predict", model, odd, "--json"))
    assert (record["path"], record["label"]) == (str(odd), LATIN_1)
    assert "18 embedded" in printed("index", root, "--out", index, "--model", model)
    assert printed("search", index, odd, "-k", 1, "--out-dir", out).count(r"\udce9.npy") == 2
    (found,) = json.loads(printed("search", index, odd, "--json"))
    assert odd.samefile(found["matches"][0]["path"])
    printed("embed", odd, "--out", f"{out}/f.npz", "--model", model)
    assert np.load(f"{out}/f.npz")["paths"].tolist() == [str(odd)]
    printed("render", odd, "--out", f"{out}/views.png")
    assert len(list(Path(out).glob("*.png"))) == 4
    assert "18 z-up" in printed("voxelize", root, out, "--size", 4)
    assert len(DATASETS.build(dict(type="ShapeFolder", data_root=root, split="trainval"))) == 18


@pytest.fixture
def font_with_a_square_for_chair(monkeypatch):
    """The only font beside matplotlib's own draws 椅 as a filled square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord("椅"): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save("squares.ttf")
    manager = font_manager.fontManager
    own = [font for font in manager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: [str(Path("squares.ttf").resolve())]
    )
    caches = (fonts.font_with, fonts._fonts)
    for function in caches:
        function.cache_clear()
    yield
    for function in caches:
        function.cache_clear()


@pytest.mark.usefixtures("font_with_a_square_for_chair")
def test_a_name_is_drawn_with_a_font_that_has_it_or_else_spelled_out():
    def titled(name):
        return draw_rows([Picture("", {name: np.ones((2, 2, 3))})])

    def keyed(name):
        return draw_layer(Layer(np.eye(3), np.zeros(3, int)), [name])

    for draw in (titled, keyed):
        with warnings.catch_warnings(action="error", category=UserWarning):
            for name, has_square in (("a椅", True), ("aé", False)):
                black = draw(name).max(2) < 30
                assert binary_erosion(black, np.ones((6, 6))).any() == has_square
            assert not np.array_equal(draw("机"), draw("桌"))
    np.testing.assert_array_equal(titled("机"), titled(r"\u673a"))
    np.testing.assert_array_equal(titled(LATIN_1), titled(r"caf\xe9"))


def test_a_read_only_install_with_a_read_only_home_works():
    # Files in the folders' places, since permissions do not bind root.
    shutil.copytree(ROOT / "mv3dmae", "site/mv3dmae", ignore=shutil.ignore_patterns("__pycache__"))
    Path("site/mv3dmae/ops/__pycache__").touch()
    Path("home").touch()
    Path("tmp").mkdir()
    env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG", "NUMBA", "MV3", "MPLC"))}
    env |= {"HOME": str(Path("home").resolve()), "TMPDIR": str(Path("tmp").resolve())}
    env |= {"PYTHONPATH": str(Path("site").resolve())}
    program = """
import matplotlib.figure, torch
from mv3dmae.ops import furthest_point_sample
print(furthest_point_sample(torch.tensor([[[0.0, 0, 0], [1, 0, 0], [5, 0, 0]]]), 2).tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", program], env=env) == b"[[0, 2]]\n"
    assert any(Path("tmp").rglob("*.nbi"))  # The compiled kernel is kept for the next run.


def test_the_temporary_cache_is_never_a_folder_that_others_can_write_to(monkeypatch, tmp_path):
    Path("home").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("MV3DMAE_CACHE")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    shared = tmp_path / f"mv3dmae-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert cache_folder() != shared and stat.S_IMODE(cache_folder().stat().st_mode) == 0o700
