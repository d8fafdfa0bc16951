"""Small files with the traits of public ones, against their recorded answers."""

import json

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio import read_points, read_rows, read_shape
from mv3dmae.fileio.labels import read_boxes


def check(path, answer):
    if "boxes" in answer:
        np.testing.assert_allclose(read_boxes(path, ["pallet", "crate"])[0], answer["boxes"])
        return
    points, sampled = read_points(path), answer.get("sampled", False)
    assert read_shape(path).is_mesh == sampled
    assert len(points) == answer.get("count", 8192)
    box = [points.min(0), points.max(0)]
    np.testing.assert_allclose(box, answer["box"], atol=0.1 if sampled else 1e-3)
    if "vertices" in answer:
        np.testing.assert_array_equal(read_rows(path, mesh_points=None), answer["vertices"])
    if "colours" in answer:
        colours = read_rows(path, extra="colours")[:, 3:]
        np.testing.assert_allclose(colours, answer["colours"], atol=1e-4)
    if "empty" in answer:
        low, high = answer["empty"]
        assert not ((points > low) & (points < high)).all(1).any()


def test_each_file_gives_its_answer(real_data):
    for name, answer in json.loads((real_data / "faults/answers.json").read_text()).items():
        try:
            check(real_data / "faults" / name, answer)
        except InputError:
            if not answer.get("or_refuse"):
                raise
