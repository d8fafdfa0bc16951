import random

import numpy as np
import pytest
import torch

from mv3dmae.datasets import GeneratedShapes, RandomStretch, RandomTurn
from mv3dmae.datasets.splits import Listing, Shape, cut_split, name_seed, repeat_rare
from mv3dmae.errors import InputError
from mv3dmae.structures.geometry import TO_Y_UP


@pytest.mark.parametrize("seed", range(5))
def test_train_and_val_partition_each_class_in_any_listing_order(seed):
    rng = random.Random(seed)
    sizes = [1, 2, *(rng.randint(20, 90) for _ in range(3))]
    shapes = [Shape(f"{c}/{i}", c, None) for c, size in enumerate(sizes) for i in range(size)]
    listing = Listing(shapes, "abcde", "y")
    train, val = (cut_split(listing, split, 0.1, None) for split in ("train", "val"))
    assert sorted(train + val) == sorted(shapes)
    counts = np.bincount([shape.label for shape in val]).tolist()
    assert counts == [0, 1, *(round(size / 10) for size in sizes[2:])]
    rng.shuffle(shapes)
    assert cut_split(listing, "val", 0.1, None) == val
    assert set(cut_split(listing, "train", 0.1, 3)) < set(train)


def test_rare_classes_are_repeated_for_training_only():
    shapes = [Shape(name, int(name > "b"), None) for name in "abcdef"]
    assert "".join(shape.name for shape in repeat_rare(shapes, 3)) == "abacdef"
    with pytest.raises(InputError, match="twice"):
        GeneratedShapes(split="test", min_per_class=3)


def test_the_split_does_not_move_between_releases():
    assert name_seed("abc") == 0xBA7816BF  # The start of SHA-256's published test vector.


@pytest.mark.parametrize("axis", "xyz")
def test_changing_the_up_axis_rotates_and_never_mirrors(axis):
    assert TO_Y_UP[axis]["xyz".index(axis)].tolist() == [0, 1, 0]
    assert np.linalg.det(TO_Y_UP[axis]) == pytest.approx(1)


def test_generated_test_shapes_are_not_training_shapes():
    train, test = (
        {
            item["inputs"]["points"].numpy().tobytes()
            for item in GeneratedShapes(split=split, **size)
        }
        for split in ("trainval", "test")
        for size in [dict(train_shapes=3, test_shapes=3, num_points=16)]
    )
    assert len(train | test) == 36


def test_crop_drops_the_half_nearest_a_fixed_direction():
    whole, cropped = (GeneratedShapes(split="test", crop=crop) for crop in (0, 0.5))
    points, name = whole[0]["inputs"]["points"], whole.shapes[0].name
    direction = torch.from_numpy(np.random.default_rng(name_seed(name)).normal(size=3)).float()
    distances = (points - direction / direction.norm()).norm(dim=1)
    kept = points[distances > distances.median()]
    kept -= kept.mean(0)
    assert len(kept) == 512
    torch.testing.assert_close(cropped[0]["inputs"]["points"], kept / kept.norm(dim=1).max())


def test_missing_views_are_fixed_for_evaluation_and_drawn_for_training():
    for split, distinct in (("test", 1), ("val", 1), ("train", 3)):
        dataset = GeneratedShapes(split=split, missing_views=5, num_points=8)
        assert len({dataset[0]["inputs"]["noise_seeds"] for _ in range(3)}) == distinct


def test_augmentations():
    points = np.random.default_rng(0).normal(size=(30, 3))
    turned = RandomTurn()({"points": points})["points"]
    np.testing.assert_allclose(turned[:, 1], points[:, 1])
    np.testing.assert_allclose(turned @ turned.T, points @ points.T, atol=1e-9)
    factors = RandomStretch(low=2, high=3)({"points": points})["points"] / points
    np.testing.assert_allclose(factors, np.tile(factors[0], (30, 1)))
    assert 2 <= factors.min() < factors.max() <= 3
