import copy
import itertools

import pytest
import torch
import torch.nn.functional as F
from tiny import POINT_CLASSIFIER, POINT_SEGMENTOR, VOXEL_CLASSIFIER, build, clouds
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.plain_points import PlainTransitionDown
from mv3dmae.engine import load_config
from mv3dmae.errors import InputError
from mv3dmae.models import VoxelTokenizer
from mv3dmae.models.tokenizers.transition_down import TransitionDown
from mv3dmae.registry import MODELS
from mv3dmae.structures import PointLevel, ShapeSample

SCHEMES = ["naive", "projection", "group"]


def with_normals(count, num_points=128):
    points = clouds(count, num_points)
    return torch.cat([points, F.normalize(points, dim=-1)], dim=-1)


@pytest.mark.parametrize(("scheme", "axis"), list(itertools.product(SCHEMES, "xyz")))
def test_voxel_tokens_follow_the_equations(scheme, axis):
    tokenizer = VoxelTokenizer(embed_dims=8, grid_size=11, cell_size=3, scheme=scheme, axis=axis)
    tokenizer.eval().pos_embed.data.normal_()
    grid = torch.rand(2, 11, 11, 11) < 0.3
    columns_last = grid.movedim(1 + "xyz".index(axis), 3)[:, None].float()
    kernel = tokenizer.embed.weight.view(8, 1, 3, 3, 3)
    cubes = F.conv3d(columns_last, kernel, tokenizer.embed.bias, stride=3).movedim(1, -1)
    if scheme == "group":
        group, columns = tokenizer.group, cubes.flatten(0, 2)
        columns = torch.cat([group.cls_token.expand(18, 1, 8), columns], 1) + group.pos_embed
        expected = group.layer(columns)[:, 0].view(2, 9, 8)
    else:
        expected = cubes.flatten(1, 3) if scheme == "naive" else cubes.mean(3).flatten(1, 2)
    tokens = tokenizer({"voxels": grid})
    torch.testing.assert_close(tokens.features[:, 0], expected + tokenizer.pos_embed)


@pytest.mark.parametrize(("size", "cell", "cells"), [(30, 6, 5), (128, 16, 8), (128, 9, 14)])
def test_the_papers_grids(size, cell, cells):
    for scheme, power in zip(SCHEMES, (3, 2, 2), strict=True):
        tokenizer = VoxelTokenizer(embed_dims=4, grid_size=size, cell_size=cell, scheme=scheme)
        tokens = tokenizer({"voxels": torch.zeros(1, size, size, size, dtype=torch.bool)})
        assert tokens.features.shape == (1, 1, cells**power, 4)
        assert tokens.features.isfinite().all() and not tokens.foreground.any()


@pytest.mark.parametrize("scheme", SCHEMES)
@torch.no_grad()
def test_a_grids_output_does_not_depend_on_its_batch_mates(scheme):
    model, grids = (
        build(VOXEL_CLASSIFIER, {"model.tokenizer.scheme": scheme}),
        torch.rand(3, 30, 30, 30) < 0.1,
    )
    grids[2] = False
    together = model(grids)
    assert together.isfinite().all() and not torch.allclose(together[0], together[1])
    torch.testing.assert_close(together[1], model(grids[[1]])[0])


@pytest.mark.parametrize("strides", [(), (4,), (1, 4), (4, 4)])
@pytest.mark.parametrize("name", [POINT_CLASSIFIER, POINT_SEGMENTOR])
@torch.no_grad()
def test_a_clouds_output_does_not_depend_on_its_batch_mates(name, strides):
    model, points = build(name, {"model.tokenizer.strides": strides}), with_normals(3)

    def run(index):
        extra = (torch.tensor([0, 1, 0])[index],) if name == POINT_SEGMENTOR else ()
        return model.tensor({"points": points[index]}, *extra)

    assert run([1]).shape == ((1, 128, 5) if name == POINT_SEGMENTOR else (1, 6))
    torch.testing.assert_close(run([0, 1, 2])[1], run([1])[0])


def test_transition_down_and_its_gradients_match_the_plain_version():
    ours = torch.nn.Sequential(TransitionDown(6, 8, 1, 5), TransitionDown(8, 12, 4, 5))
    for norm in (layer.mlp[3] for layer in ours):
        norm.weight.data.normal_()  # Negative scales too.
    plain = torch.nn.Sequential(*map(PlainTransitionDown, ours))
    level = PointLevel(clouds(2, 50), torch.randn(2, 50, 6, requires_grad=True))
    a, b = ours(level), plain(level)
    torch.testing.assert_close(a, b, rtol=1e-4, atol=1e-5)
    grads = (torch.autograd.grad(x.features.square().sum(), level.features) for x in (a, b))
    torch.testing.assert_close(*grads, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
def test_fewer_points_than_neighbours_give_finite_gradients(count, dtype):
    model = build(POINT_CLASSIFIER).train()
    model.precision = dtype
    points = torch.stack([torch.ones(count, 6), torch.rand(count, 6)])
    model(points, [ShapeSample(gt_label=0)] * 2, "loss")["loss_cls"].backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize(("size", "paper"), [("tiny", 1.87), ("small", 7.42), ("base", 29.59)])
def test_unoptimised_multiply_accumulates_match_table_9(size, paper):
    cfg = load_config(f"simple3d_deit-{size}-point_1xb64-steplr-300e_shapenetpart").model
    cfg.head.parts_per_class = [4] * 2 + [3] * 14
    model = MODELS.build(cfg).eval().requires_grad_(False)
    model.precision = "fp32"
    model.tokenizer.downs = torch.nn.ModuleList(map(PlainTransitionDown, model.tokenizer.downs))
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model.tensor({"points": with_normals(1, 1024)}, torch.tensor([0]))
    flops = counter.get_flop_counts()["Global"]
    # The table leaves out the attention products, which are the only batched ones.
    counted = (sum(flops.values()) - flops[torch.ops.aten.bmm]) / 2e9
    assert counted == pytest.approx(paper, rel=0.03)


def test_inputs_of_another_kind_are_named():
    with pytest.raises(InputError, match="add Voxelize"):
        build(VOXEL_CLASSIFIER)(clouds(1))
    with pytest.raises(InputError, match=r"side 30, not \[32, 32, 32\]"):
        build(VOXEL_CLASSIFIER)(torch.zeros(1, 32, 32, 32))
    with pytest.raises(InputError, match=r"\(B, N, 6\)"):
        build(POINT_CLASSIFIER)(clouds(1))
    ragged = {"inputs": {"points": [torch.rand(9, 6), torch.rand(8, 6)]}}
    with pytest.raises(InputError, match="repeat=True"):
        build(POINT_CLASSIFIER).val_step(ragged)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("count", "stride"), [(150, 1), (150, 4), (3, 2)])
def test_the_fused_transition_equals_torchs_layers(training, count, stride):
    fused = TransitionDown(5, 12, stride, 6).train(training)
    with torch.no_grad():
        for norm in fused.mlp[::3]:
            for values in (norm.weight, norm.bias, norm.running_mean):
                values.normal_()
    layered = copy.deepcopy(fused)
    layered.activate_fused = layered.activate
    level = PointLevel(torch.randn(3, count, 3) + 20, torch.randn(3, count, 5, requires_grad=True))
    results = []
    for layer in (fused, layered):
        pooled = layer(level).features
        grads = torch.autograd.grad(pooled.sin().sum(), [level.features, *layer.parameters()])
        results.append([pooled, *grads, *layer.state_dict().values()])
    for ours, expected in zip(*results, strict=True):
        assert (ours - expected).abs().max() <= 1e-4 * (1 + expected.abs().max())
    with torch.no_grad():
        torch.testing.assert_close(fused(level), layered(level), rtol=1e-4, atol=1e-4)
