import pytest
import torch
from mmengine.structures import BaseDataElement
from tiny import CLASSIFIER, EMBEDDER, MAE, SEGMENTOR, SWIN, build, clouds

from mv3dmae.models import VisionTransformer, precision
from mv3dmae.models.images import patchify, unpatchify
from mv3dmae.structures import ShapeSample, Tokens

TRAINABLE = [SWIN, MAE, CLASSIFIER, SEGMENTOR]
DEGENERATE = {
    "one point": torch.ones(1, 3),
    "all equal": torch.full((20, 3), 0.3),
    "two points": torch.eye(3)[:2],
    "flat": torch.rand(20, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor([1, 0, 1]),
}


def batch(shapes, first_seed=0):
    samples = [
        ShapeSample(
            metainfo={"seed": first_seed + i},
            gt_label=0,
            gt_pts_seg=BaseDataElement(pts_semantic_mask=(points[:, 0] > 0).long()),
        )
        for i, points in enumerate(shapes)
    ]
    return {"inputs": {"points": list(shapes)}, "data_samples": samples}


def losses(model, data):
    return model(**model.data_preprocessor(data), mode="loss")


@pytest.mark.parametrize("name", [*TRAINABLE, EMBEDDER])
@torch.no_grad()
def test_a_shapes_output_does_not_depend_on_its_batch_mates(name):
    model, shapes = build(name), clouds(3)
    shapes = [shapes[0], shapes[1, :100], 5 * shapes[2]]
    together = model.val_step(batch(shapes))[1].to_dict()
    alone = model.val_step(batch(shapes[1:2], first_seed=1))[0].to_dict()
    together.pop("points", None), alone.pop("points", None)  # Padded in the larger batch.
    torch.testing.assert_close(together, alone, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", TRAINABLE)
def test_a_ragged_batchs_loss_is_the_mean_of_its_shapes(name):
    model, shapes = build(name), [clouds(1, 200)[0], clouds(2, 70)[1]]
    apart = [losses(model, batch([shape], i)) for i, shape in enumerate(shapes)]
    for key, value in losses(model, batch(shapes)).items():
        torch.testing.assert_close(value, (apart[0][key] + apart[1][key]) / 2)


@pytest.mark.parametrize("shared", [False, True])
@torch.no_grad()
def test_a_masked_patch_cannot_reach_its_own_views_prediction(shared):
    model = build(MAE, {"model.shared_mask": shared})
    visible = model.draw_visible([ShapeSample(metainfo={"seed": 0})])
    assert visible.shape == (1, 10, 4)
    views = model.tokenizer.renderer(clouds(1))
    patches = patchify(views, 8).clone()
    hidden = [patch for patch in range(16) if patch not in visible[0, 3]]
    patches[0, 3, hidden] = torch.rand(12, 64)
    before, after = (
        model.predict_pixels(model.tokenizer.tokenize_views(images), visible)[0]
        for images in (views, unpatchify(patches))
    )
    changed = (before != after).flatten(1).any(1)
    assert not changed[3]
    # Group attention does carry it to the other views, unless they hide it too.
    assert changed.any() != shared


@pytest.mark.parametrize("paste", [False, True])
def test_chamfer_alone_reaches_the_encoder_through_frozen_mv_swin(paste):
    model = build(MAE, {"model.paste_visible": paste}).train()
    losses(model, batch(clouds(2)))["loss_3d"].backward()
    assert not model.shape_encoder.training
    assert all(p.grad is None for p in model.shape_encoder.parameters())
    for part in (model.tokenizer, model.backbone, model.decoder, model.point_decoder):
        assert all(p.grad.abs().sum() > 0 for p in part.parameters() if p.requires_grad)


def test_the_loss_is_masked_mse_plus_25_chamfer_in_depth_units():
    model, data = build(MAE), batch(clouds(1))
    torch.nn.init.zeros_(model.decoder.pred.weight)
    # Every pixel of every channel predicts a depth of 0.5.
    half = (0.5 - model.decoder.pixel_mean) / model.decoder.pixel_std
    model.decoder.pred.bias.data = half.repeat(64)
    sample = model.val_step(data)[0]
    hidden = sample.mask.repeat_interleave(8, 1).repeat_interleave(8, 2)
    assert hidden.float().mean() == 0.75
    distances = torch.cdist(sample.points, sample.pred_points).square()
    expected = ((sample.views[hidden] - 0.5) / 0.226).square().mean()
    expected += 25 * (distances.amin(0).mean() + distances.amin(1).mean())
    terms = losses(model, data)
    torch.testing.assert_close(model.parse_losses(terms)[0], expected)
    # With the prediction fixed, any gradient on the kernel would have come from the target.
    assert not torch.autograd.grad(terms["loss_2d"], model.tokenizer.renderer.smoothing_width)[0]


@torch.no_grad()
def test_read_outs():
    model, inputs = build(EMBEDDER), {"points": clouds(1)}
    tokens = model.tokenizer(inputs)
    encoded = model.backbone(tokens)[0]
    torch.testing.assert_close(model(inputs)[0], encoded[:, 0].max(0).values)
    joined = build(EMBEDDER, {"model.neck.mode": "concat"})
    joined.load_state_dict(model.state_dict())
    covered = torch.max_pool2d(tokens.views[0], 8).flatten(1) > 0
    assert 0 < covered.float().mean() < 1
    parts = [(view[0], view[1:][kept].mean(0)) for view, kept in zip(encoded, covered, strict=True)]
    torch.testing.assert_close(joined(inputs)[0], torch.cat([x for pair in parts for x in pair]))


@pytest.mark.parametrize("name", TRAINABLE)
@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
def test_degenerate_clouds_give_finite_losses_and_gradients(name, dtype):
    model = build(name).train()
    model.precision = dtype
    loss = sum(losses(model, batch(list(DEGENERATE.values()))).values())
    loss.backward()
    assert loss.isfinite()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


def test_bfloat16_runs_the_networks_and_float32_the_geometry_and_losses():
    model, data, seen = build(MAE), batch(clouds(2)), {}
    exact = losses(model, data)
    watched = ("tokenizer.renderer", "backbone.blocks.0.mlp", "shape_encoder", "point_decoder")
    for name in watched:
        hook = lambda _, __, out, name=name: seen.update({name: out.dtype})  # noqa: E731
        model.get_submodule(name).register_forward_hook(hook)
    model.precision = "bf16"
    rounded = losses(model, data)
    assert list(seen.values()) == [torch.float32, torch.bfloat16, torch.bfloat16, torch.float32]
    torch.testing.assert_close(rounded, exact, rtol=0.02, atol=0)


@pytest.mark.parametrize(("native", "expected"), [(True, "bf16"), (False, "fp32")])
def test_auto_precision_follows_the_hardware(native, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert precision.resolve_precision("auto", torch.device("cpu")) == expected


def test_missing_views_are_seeded_unit_noise():
    tokenizer, points = build(EMBEDDER).tokenizer, clouds(2)
    clean = tokenizer({"points": points}).views
    noisy = tokenizer({"points": points, "missing_views": [7, 2], "noise_seeds": [1, 2]}).views
    replaced = (noisy != clean).flatten(2).any(2)
    assert replaced.sum(1).tolist() == [7, 2]
    assert (noisy[replaced].mean().item(), noisy[replaced].std().item()) == pytest.approx(
        (0, 1), abs=0.05
    )
    alone = tokenizer({"points": points[1:], "missing_views": [2], "noise_seeds": [2]}).views
    assert torch.equal(alone[0], noisy[1])


def test_a_tap_adds_the_output_of_a_shallower_trunk():
    deep, shallow = (VisionTransformer(embed_dims=16, depth=d, tap=t) for d, t in ((3, 2), (2, 0)))
    shallow.load_state_dict(deep.state_dict(), strict=False)
    tokens = Tokens.single(torch.randn(2, 5, 16))
    last, early = deep(tokens).chunk(2, dim=-1)
    torch.testing.assert_close(early, shallow(tokens))
    deep.tap = 0
    torch.testing.assert_close(last, deep(tokens))
