import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from tiny import clouds

from benchmarks.plain import dense_render
from mv3dmae.errors import InputError
from mv3dmae.models import DepthRenderer
from mv3dmae.ops import depth
from mv3dmae.registry import MODELS


def renderer(**options):
    return MODELS.build(dict(type="DepthRenderer", **options))


def test_matches_the_reference(real_data):
    reference = np.load(real_data / "renderer_reference.npz")
    images = renderer(preset="zero-shot", image_size=None)(torch.from_numpy(reference["points"]))
    assert images.shape == (3, 10, 110, 110)
    assert (np.abs(images.numpy() - reference["images"]) < 1e-4).mean() >= 0.999


@pytest.mark.parametrize("preset", ["zero-shot", "few-shot"])
@pytest.mark.parametrize("path", ["cpu", "gpu"])
def test_images_and_gradient_match_dense_3d_pooling(preset, path, monkeypatch):
    if path == "gpu":
        monkeypatch.setattr(depth._SplatDepth, "apply", depth._pooled_depth)
    model = renderer(preset=preset, image_size=64, learn_smoothing=True)
    # Lopsided, with some weights below zero, as in a checkpoint of format 1.
    model.smoothing += 0.1 * torch.randn(3, 3)
    model.smoothing.requires_grad_()
    points, upstream = clouds(2), torch.randn(2, 10, 64, 64)
    ours, dense = model(points), dense_render(model, points)
    torch.testing.assert_close(ours, dense)
    grads = (torch.autograd.grad(x, model.smoothing, upstream)[0] for x in (ours, dense))
    torch.testing.assert_close(*grads, rtol=1e-3, atol=1e-2)


def test_the_kernel_starts_as_the_gaussian():
    expected = [0.10700, 0.11311, 0.10700, 0.11311, 0.11957]
    assert renderer().kernel().flatten()[:5].tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("width", "sigma"), [(-1e4, 1), (0, 3), (np.arctanh(0.5), 27**0.5), (1e4, 9)]
)
def test_the_kernel_stays_a_gaussian_wherever_training_takes_it(width, sigma):
    model = renderer(image_size=32)
    assert [name for name, _ in model.named_parameters()] == ["smoothing_width"]
    model.smoothing_width.data.fill_(width)
    line = torch.tensor([-1.0, 0, 1]).square().div(-2 * sigma**2).exp()
    torch.testing.assert_close(model.kernel() / model.kernel()[1, 1], torch.outer(line, line))
    model(clouds(1)).sum().backward()
    assert bool(model.smoothing_width.grad) == (abs(width) < 1)


def test_up_is_up_and_nearer_is_brighter():
    # The fifth camera looks down the z axis.
    top, near, far = [0.0, 1, 0], [0.0, -1, 0.5], [0.3, -1, -0.5]
    model, points = renderer(image_size=None), torch.tensor([[top, near, far]])
    (top_at, near_at, far_at), image = model.locate(points)[0][0, 4], model(points)[0, 4]
    assert top_at[0] < 20 < 80 < near_at[0]
    assert image[*near_at] > image[*far_at] > 0 == image[0, 0]


def test_units_offsets_order_and_repeats_change_nothing():
    model, points = renderer(image_size=None), clouds(2)
    moved = points.double().flip(1).repeat(1, 2, 1) * 1000 + 5e6
    assert ((model(moved) - model(points)).abs() < 1e-4).float().mean() > 0.999


def test_geometry_ignores_autocast():
    model, points = renderer(image_size=48), clouds(1)
    with torch.autocast("cpu", torch.bfloat16):
        images = model(points)
    assert torch.equal(images, model(points))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="few-shot"):
        renderer(preset="fewshot")
    with pytest.raises(InputError, match=r"\(B, N, 3\)"):
        renderer()(torch.zeros(5, 3))


def test_blur_equals_scipys_gaussian():
    points = torch.rand(1, 300, 3)
    sharp, soft = (DepthRenderer(image_size=None, blur=blur)(points).detach() for blur in (0, 1.25))
    expected = gaussian_filter(sharp.numpy(), 1.25, mode="constant", axes=(2, 3))
    np.testing.assert_allclose(soft, expected * (soft.numpy() > 0), atol=1e-4)
    assert expected[soft == 0].max() < 0.0201
