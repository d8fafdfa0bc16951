"""The parts of `fast` and `accurate`."""

import numpy as np
import pytest
import tiny
import torch
from scipy.spatial.transform import Rotation
from timm.models import VisionTransformer

from mv3dmae.datasets import Canonicalize
from mv3dmae.datasets.generated import generate_shape
from mv3dmae.engine import load_config
from mv3dmae.errors import InputError
from mv3dmae.models.images import IMAGENET_MEAN, IMAGENET_STD
from mv3dmae.models.necks import local_geometry
from mv3dmae.models.renderers.splat_renderer import _spacing
from mv3dmae.ops.clouds import fit_box
from mv3dmae.registry import MODELS

ALL_CHANNELS = ["depth", "density", "thickness"]


def renderer(size=32, **group):
    groups = [dict(type="ViewGroup", **{"cameras": [(0, 0)], "detail": 1} | group)]
    return MODELS.build(dict(type="SplatRenderer", groups=groups, image_size=size))


def narrow(name="accurate", **options):
    small = {"pretrained": None, "backbone.embed_dims": 16, "backbone.depth": 1}
    small |= {"tokenizer.renderer.image_size": 28} | options
    model = MODELS.build(load_config(name, {f"model.{k}": v for k, v in small.items()}).model)
    model.precision = "fp32"
    return model.eval()


def test_splats_match_a_sum_over_points_at_each_pixel():
    points = tiny.clouds(1, 300)
    found = renderer(channels=ALL_CHANNELS, fill=0.8)(points)[0, 0].numpy()

    cloud = fit_box(points)
    x, y, z = cloud[0].double().numpy().T
    zoom = 1.6 / max(np.ptp(x), np.ptp(y))
    deviation = max(0.45 * float(_spacing(cloud)) * zoom, 1 / 32)
    centres = (np.arange(32) + 0.5) / 16 - 1
    squares = (centres[:, None, None] + zoom * y) ** 2 + (centres[:, None] - zoom * x) ** 2
    weights, near = np.exp(-squares / (2 * deviation**2)) + 1e-300, (z - z.min()) / np.ptp(z)
    front, back = (
        np.average(np.broadcast_to(near, weights.shape), 2, weights * np.exp(sign * 25 * near))
        for sign in (1, -1)
    )
    density = weights.sum(2)
    opacity = ((density - 0.05) * 1.5).clip(0, 1)
    expected = np.stack(
        [
            (0.1 + 0.9 * front) * opacity,
            1 - np.exp(-density * density.sum() / (density**2).sum()),
            (0.1 + 0.9 * (front - back)) * opacity,
        ]
    )
    assert np.abs(found - expected * (expected > 0.02)).max() < 1e-3


def test_a_camera_sees_its_own_side_nearer_and_up_at_the_top():
    points = torch.tensor([[[1.0, 1, 1], [-1, -1, -1]]])
    front, side, above = renderer(cameras=[(0, 0), (90, 0), (0, 90)], splat=0.1)(points)[0, :, 0]
    assert front[1, 30] > 0.9 and side[1, 1] > 0.9 and above[30, 30] > 0.9
    assert 0.09 < front[30, 1] < 0.11


def test_the_spacing_of_a_sampled_square_is_that_of_a_grid_with_as_many_points():
    for count in (1000, 16000):
        square = torch.rand(1, count, 3) * torch.tensor([1.0, 1, 0])
        assert float(_spacing(square)) == pytest.approx(count**-0.5, rel=0.08)


def test_a_lathe_draws_a_tube_as_two_lines():
    angle, height = torch.rand(2, 2000)
    tube = torch.stack([(6.3 * angle).cos(), 2 * height, (6.3 * angle).sin()], 1)[None]
    row = renderer(channels=["density"], splat=0.2, lathe=True)(tube)[0, 0, 0, 16]
    assert row[1] > 0.3 < row[30] and not row[6:26].any()


def test_descriptors_match_weighted_moments():
    points = tiny.clouds(1, local_geometry.CENTRES)
    found, cloud = local_geometry.describe(points)[0].numpy(), fit_box(points)[0].double().numpy()
    for row in (0, 7, 200):
        signs = np.where((cloud[row] < 0) & [True, False, True], -1, 1)
        around = (cloud - cloud[row]) * signs
        for number, scale in enumerate(local_geometry.SCALES):
            weights = np.exp(-(around**2).sum(1) / (2 * scale**2))
            spread = np.cov(around.T / scale, aweights=weights, bias=True)
            expected = np.r_[
                0.4 * np.average(around, 0, weights) / scale,
                0.9 * (np.sqrt(spread.diagonal() + 1e-3) - 0.55),
                0.9 * spread[[0, 1, 2], [2, 0, 1]],
            ]
            assert np.allclose(found[row, 6 + 10 * number :][:9], expected, atol=2e-3)


def test_geometry_ignores_mirroring_but_not_turning_over():
    geometry, points = local_geometry.LocalGeometry(64), tiny.clouds(3, 500)
    same, other = (geometry(points * torch.tensor(s)) for s in ([-1, 1, -1], [1, -1, 1]))
    assert (geometry(points) - same).abs().max() < 0.01 < 0.3 < (same - other).abs().max()


def test_the_random_units_are_the_ones_that_stored_models_were_made_with():
    # NumPy documents this stream: its first normal numbers for seed 0 are 1.764, 0.400 and 0.979.
    weight = local_geometry.LocalGeometry(658).weight
    normal = np.random.RandomState(0).standard_normal(weight.shape)
    assert np.allclose(normal[0, :3], [1.764, 0.400, 0.979], atol=1e-3)
    assert np.allclose(weight[weight != 0] * 0.15**0.5, normal[weight != 0], atol=1e-5)


@torch.no_grad()
def test_a_feature_ignores_batch_units_and_place():
    model, points = narrow(), tiny.clouds(4, 400)
    together = model(points)
    assert together.shape == (4, model.sections[-1].end)
    assert (model(points[2:3].double() * 25.4 + 4e6) - together[2]).abs().max() < 0.02
    assert (together[1] - together[2]).abs().max() > 0.5


@torch.no_grad()
@pytest.mark.parametrize(
    "cloud", [[[1, 2, 3]], [[0, 0, 0], [0, 1, 0]], np.eye(3), [[1, 1, 1]] * 50]
)
def test_degenerate_clouds_have_finite_features_and_broken_ones_do_not(cloud):
    model, points = narrow(), torch.tensor(np.array(cloud), dtype=torch.float32)[None]
    assert model(points).isfinite().all()
    points[0, -1, 0] = torch.nan
    assert model(points).isnan().any()


@torch.no_grad()
def test_an_early_exit_on_coloured_and_inverted_views_matches_timm():
    theirs = VisionTransformer(28, 14, 3, 0, embed_dim=16, depth=3, num_heads=1, init_values=0.5)
    torch.save(theirs.eval().state_dict(), "weights.pth")
    options = {"pretrained": "weights.pth", "backbone.depth": 2}
    model, points = narrow("fast", **options), tiny.clouds(1, 400)
    model.init_weights()
    views = model.tokenizer.renderer(points)[0]
    images = torch.cat([views[:7], 1 - views[7:]])
    mean, spread = (torch.tensor(v)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_STD))
    theirs.blocks = theirs.blocks[:2]
    found = model.backbone(model.tokenizer({"points": points}))[0]
    assert torch.allclose(found, theirs.forward_features((images - mean) / spread), atol=1e-4)
    with pytest.raises(InputError, match=r"unexpected: backbone\.blocks\.2"):
        narrow("fast", **options, **{"backbone.early_exit": False}).init_weights()


@pytest.mark.parametrize(("pose", "turn"), [("upright", [0, 0.6, 0]), ("any", [0.5, 1, 2])])
def test_squaring_up_undoes_a_turn_that_the_footprint_does_not(pose, turn):
    rng = np.random.default_rng(0)
    # A thin cross, whose tightest footprint lies along its diagonals.
    arms = [rng.uniform(-1, 1, (512, 3)) * size for size in ([1, 0.3, 0.004], [0.004, 0.3, 0.8])]
    turned = {"points": Rotation.from_rotvec(turn).apply(np.concatenate(arms))}
    x, y, z = np.abs(Canonicalize(pose=pose, square_up=True)(turned)["points"]).T
    assert np.minimum(x, z).max() < 0.04 and x.max() > z.max() > y.max()
    askew = np.abs(Canonicalize(pose="upright")(turned)["points"])
    assert askew[:, ::2].min(1).max() > 0.3


@pytest.mark.parametrize("pose", ["upright", "any"])
def test_squaring_up_is_a_rotation(pose):
    for seed, kind in enumerate(["chair", "lamp", "table"]):
        cloud = {"points": generate_shape(kind, 1024, seed)}
        a, b = (Canonicalize(pose=pose, square_up=up)(cloud)["points"] for up in (False, True))
        matrix = np.linalg.lstsq(a, b, rcond=None)[0]
        assert np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-4) and np.linalg.det(matrix) > 0
        assert pose == "any" or matrix[1, 1] > 0.999


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"channels": "depth"}, "one name or three"),
        ({"channels": ["dept"]}, "depth"),
        ({"cameras": [30]}, "pairs"),
        ({"cameras": []}, "pairs"),
        ({"stretch": 2}, "from 0 to 1"),
    ],
)
def test_a_wrong_view_group_is_refused(group, message):
    with pytest.raises(InputError, match=message):
        renderer(**group)


def test_coloured_views_are_refused_where_they_would_be_misread():
    splats = {"_delete_": True, **load_config("fast").model.tokenizer.renderer, "image_size": 32}
    for name in (tiny.MAE, tiny.SWIN):
        path = "model.renderer" if name == tiny.SWIN else "model.tokenizer.renderer"
        with pytest.raises(InputError, match="needs DepthRenderer's views"):
            MODELS.build(tiny.shrink(name, {path: splats}).model)
    with pytest.raises(InputError, match="needs DepthRenderer's views"):
        narrow().tokenizer({"points": tiny.clouds(1), "locate_points": True})
    with pytest.raises(InputError, match="clouds of one length"):
        narrow()({"points": tiny.clouds(2, 64), "counts": [64, 50]})


@torch.no_grad()
def test_sampled_views_average_to_the_feature_of_all_views():
    model = tiny.build("own_classes", {"model.neck.geometry": 0})
    cloud = tiny.clouds(1)
    tokens = model.tokenizer({"points": cloud})
    model.tokenizer.train()
    sampled = model.tokenizer({"points": cloud.expand(100, -1, -1)})
    # Each sampled view is one of its own group's, inverted alike, and every camera is drawn.
    gaps = torch.cdist(sampled.features.flatten(2), tokens.features.flatten(2), p=1)
    cameras = gaps.argmin(2)
    assert gaps.amin(2).max() < 0.01
    assert [sorted({*slot}) for slot in cameras.T.tolist()] == [
        [*range(6)],
        [6, 7, 8, 9],
        [10, 11, 12],
    ]
    features = model.neck(model.backbone(sampled), sampled).unflatten(1, (3, -1))
    means = [
        torch.stack([features[slot == camera, group][0] for camera in slot.unique()]).mean(0)
        for group, slot in enumerate(cameras.T)
    ]
    whole = model.neck(model.backbone(tokens), tokens)[0]
    torch.testing.assert_close(torch.cat(means), whole, atol=1e-4, rtol=1e-4)
    model.neck.mode = "rings"
    with pytest.raises(InputError, match="turn sample_views off"):
        model.neck(model.backbone(sampled), sampled)
