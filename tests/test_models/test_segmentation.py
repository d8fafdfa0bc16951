import pytest
import torch
import torch.nn.functional as F
from tiny import SEGMENTOR, build, clouds

from mv3dmae.models import BackProjection, DepthRenderer, PartHead
from mv3dmae.models.necks.back_projection import sample_patches


def test_back_projection_equals_upsampling_then_indexing():
    model, inputs = build(SEGMENTOR), {"points": clouds(2)}
    tokens = model.tokenizer(inputs | {"locate_points": True})
    encoded = torch.randn(2, 10, 17, 16, requires_grad=True)
    maps = encoded[:, :, 1:].flatten(0, 1).transpose(1, 2).unflatten(2, (4, 4))
    upsampled = F.interpolate(maps, 32, mode="bilinear").permute(0, 2, 3, 1)
    rows, columns = tokens.point_pixels.flatten(0, 1).unbind(-1)
    plain = upsampled[torch.arange(20)[:, None], rows, columns].unflatten(0, (2, 10)).amax(1)
    ours = model.neck(encoded, tokens)
    torch.testing.assert_close(ours, plain)
    grads = (torch.autograd.grad(x.square().sum(), encoded) for x in (ours, plain))
    torch.testing.assert_close(*grads, rtol=1e-4, atol=1e-4)


def test_every_pixel_of_a_paper_size_image_matches_upsampling():
    patches = torch.randn(1, 1, 196, 2)
    pixels = torch.cartesian_prod(torch.arange(224), torch.arange(224))[None, None]
    upsampled = F.interpolate(patches[0].transpose(1, 2).view(1, 2, 14, 14), 224, mode="bilinear")
    torch.testing.assert_close(
        sample_patches(patches, pixels, 224)[0, 0], upsampled.flatten(2)[0].T
    )


@pytest.mark.parametrize("preset", ["zero-shot", "few-shot"])
def test_each_point_of_an_asymmetric_shape_reads_its_own_pixel(preset):
    points = torch.tensor([[[0.0, 0, 0], [1, 0.1, 0.2], [0.2, 0.7, -0.1], [0.5, -0.3, 0.8]]])
    renderer = DepthRenderer(preset=preset, image_size=224)
    views, (pixels, depths) = renderer(points), renderer.locate(points)
    as_features = views.flatten(2)[..., None]
    one = torch.arange(4)
    for view in range(10):
        read = sample_patches(as_features[:, [view]], pixels[:, [view]], 224)[0, 0, :, 0]
        apart = torch.cdist(*[pixels[0, view].float()] * 2, p=torch.inf)
        apart[one, one] = 99
        alone = apart.amin(1) > 16
        torch.testing.assert_close(read[alone], depths[0, view, alone], rtol=0, atol=1e-4)
    # Reading columns for rows, the known mistake, mostly finds background.
    assert (sample_patches(as_features, pixels.flip(-1), 224) == 0).float().mean() > 0.7


def test_a_wall_hides_the_point_behind_it():
    side = torch.linspace(-1, 1, 40)
    wall = F.pad(torch.cartesian_prod(side, side), (0, 1))
    points = torch.cat([wall, torch.tensor([[0.0, 0, -0.8]])])[None]
    tokenizer = build(SEGMENTOR, {"model.tokenizer.renderer.image_size": 112}).tokenizer
    hidden = BackProjection.hidden_points(tokenizer({"points": points, "locate_points": True}))
    assert hidden[0, [4, 6], -1].tolist() == [True, False]  # From the front and from behind.


def test_labels_stay_within_the_category():
    head = PartHead(in_dims=1, parts_per_class=[2, 3])
    logits = torch.tensor([[[9.0, 0, 1, 2, 0], [0, 1, 0, 0, 9], [0, 0, 9, 0, 0]]])
    assert head.predict(logits, torch.tensor([0])).tolist() == [[0, 1, 0]]
    assert head.predict(logits, torch.tensor([1])).tolist() == [[3, 4, 2]]
    assert head.predict(logits, None).tolist() == [[3, 4, 2]]


def test_every_option_trains():
    head = dict(hidden_dims=(8,), use_category=True, coordinate_bands=2, dropout=0.1)
    for mode in ("max", "concat"):
        options = {"model.neck.mode": mode, "model.neck.visibility": True, "model.head": head}
        model = build(SEGMENTOR, options).train()
        model.tensor({"points": clouds(2)}, torch.tensor([0, 1])).square().sum().backward()
        assert all(p.grad.isfinite().all() and p.grad.any() for p in model.head.parameters())
