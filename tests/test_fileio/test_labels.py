import json

import numpy as np
import pytest

from mv3dmae.datasets.part_folder import PartFolder
from mv3dmae.errors import InputError
from mv3dmae.fileio.labels import read_boxes, read_point_labels

CLASSES = ["pallet", "crate"]
ROW = "crate 5 6 0.5 1.2 0.8 0.15 -1\n"
SIZES_FIRST = "crate 1.2 0.8 0.15 5 6 0.5 -1\n"


def boxes_of(tmp_path, text):
    (tmp_path / "a.boxes").write_text(text)
    return [array.tolist() for array in read_boxes(tmp_path / "a.boxes", CLASSES)]


@pytest.mark.parametrize(
    "text",
    [
        ROW,
        ROW.replace(" ", "|"),
        ",class,x,y,z,length,width,height,yaw,note\n0,"
        + ROW.replace(" ", ",").replace("\n", ",\n"),
        ROW.replace(" ", ";").replace(".", ","),
        "Boxes of scan 3\n\n# checked on 2024-03-01\n" + ROW,
        "# class length width height x y z yaw\n" + SIZES_FIRST,
        "# Columns: label, dx dy dz (m), cx cy cz (m), heading\n" + SIZES_FIRST,
        "Class,Size X,Size Y,Size Z,X,Y,Z,Yaw [rad]\n" + SIZES_FIRST.replace(" ", ","),
    ],
)
def test_layouts_give_the_same_box(tmp_path, text):
    assert boxes_of(tmp_path, text) == [[[5, 6, 0.5, 1.2, 0.8, 0.15, -1]], [1]]


@pytest.mark.parametrize("text", ["", "# none\n", "class x y z length width height yaw\n"])
def test_a_scene_may_have_no_boxes(tmp_path, text):
    assert boxes_of(tmp_path, text) == [[], []]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"class": "crate", "box": [5, 6, 0.5, 1.2, 0.8, 0.15, 0]}]),
        json.dumps([{"class": "crate", "box": [5, 6, 0.5, 1.2, 0.8, 0.15, 0]}], indent=1),
        "<boxes/>",
        ROW.replace("crate", "#REF!"),
        "class,x,y,z,length,width,height,yaw,score\ncrate,,6,1,1,1,1,1,1\n",
        ROW.replace(" ", ":") + ROW,
        "crate 5 6\n" + ROW,
        "barrel;1;2\n" + ROW,
        ROW + "end\n",
        "# kind long wide tall x y z yaw\n" + SIZES_FIRST,
        "# class xmin ymin zmin xmax ymax zmax yaw\n" + ROW,
        "# class size centre yaw\n" + SIZES_FIRST,
        "Klasse Länge Breite Höhe Ost Nord Oben Winkel\n" + SIZES_FIRST,
        "class x y z length width height yaw(deg)\n" + ROW,
        ROW.replace("crate", "barrel"),
    ],
)
def test_a_row_that_is_not_understood_is_an_error(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.boxes, line \d"):
        boxes_of(tmp_path, text)


def test_labels_under_a_title_and_a_header(tmp_path):
    (path := tmp_path / "a.labels").write_text("Scan 3\n\npart\n# note\nCrate\n0\n-1\n")
    assert read_point_labels(path, CLASSES, 3).tolist() == [1, 0, -1]
    with pytest.raises(InputError, match="labels for 2 points"):
        read_point_labels(path, CLASSES, 2)


def test_parts_from_a_column_or_from_a_file_beside_it(tmp_path):
    (folder := tmp_path / "data/lamp/test").mkdir(parents=True)
    table = np.float32([[1, 0.5, 0, 0], [0, 0, 1.5, 0], [-1, 9, 9, 9], [1, 0, 0, 2.5]])
    table.tofile(folder / "a.bin")
    np.save(folder / "b.npy", table)
    (folder / "c.txt").write_text("shade .5 0 0\nFoot 0 1.5 0\n-1 9 9 9\nshade 0 0 2.5\n")
    np.savetxt(folder / "d.xyz", table * [0, 1, 1, 1])
    np.savetxt(folder / "d.labels", table[:, 0])
    settings = dict(data_root="data", split="test", parts=dict(lamp=["foot", "shade"]))
    dataset = PartFolder(columns=["label", "x", "y", "z"], **settings)
    for index in range(4):
        assert dataset.read(index)["point_labels"].tolist() == [1, 0, 1]
        np.testing.assert_array_equal(dataset.read(index)["points"], table[[0, 1, 3], 1:])
    with pytest.raises(InputError, match=r"no a\.labels beside it, and no column named label"):
        PartFolder(columns=["_", "x", "y", "z"], **settings)
