import copy
import multiprocessing

import pytest
import tiny
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block

from mv3dmae.models.heads.detr_head import multi_head
from mv3dmae.models.layers import vit_blocks
from mv3dmae.models.linear import Linear
from mv3dmae.models.precision import HAS_ONEDNN
from mv3dmae.ops import attention
from mv3dmae.ops.int8 import Int8Linear
from mv3dmae.ops.norm_pool import norm_relu_max

on_x86 = pytest.mark.skipif(not HAS_ONEDNN, reason="needs an x86 CPU")


def error(ours, expected):
    return float((ours - expected).norm().detach() / expected.norm().detach())


@pytest.mark.parametrize(("length", "width", "windows"), [(1, 7, 0), (37, 37, 1), (20, 131, 3)])
def test_attention_and_its_gradients_match_the_formula(length, width, windows, monkeypatch):
    monkeypatch.setattr(attention, "SCORES_PER_THREAD", 11_000)
    query, key, value = (torch.randn(6, 2, n, 16).bfloat16() for n in (length, width, width))
    bias = torch.randn(windows, length, width).index_fill(2, torch.tensor([3]), -torch.inf) - 200
    inputs = [x.requires_grad_() for x in (3 * query, key, value, bias)[: 4 if windows else 3]]
    scores = inputs[0].double() @ key.double().mT / 4
    if windows:
        scores = scores + bias[torch.arange(6) % windows, None]
    ours, expected = attention.attend(*inputs), scores.softmax(-1) @ value.double()
    upstream = torch.randn_like(ours)
    found, wanted = (torch.autograd.grad(out, inputs, upstream.to(out)) for out in (ours, expected))
    assert max(map(error, (ours, *found), (expected, *wanted))) < 0.02


def test_attention_keeps_a_nan_to_its_own_query():
    query, key, value = torch.randn(3, 1, 1, 5, 8).bfloat16()
    query[0, 0, 2, 0] = torch.nan
    assert attention.attend(query, key, value).isnan().any(-1).flatten().tolist() == [0, 0, 1, 0, 0]


def test_a_forked_child_can_still_attend():
    inputs = torch.randn(3, 1, 1, 5, 8).bfloat16()
    attention.attend(*inputs)
    child = multiprocessing.get_context("fork").Process(target=attention.attend, args=inputs)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@on_x86
@pytest.mark.parametrize("gelu", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_int8_is_close_for_tokens_of_any_scale(gelu, dtype):
    weight, bias = torch.randn(70, 50), torch.randn(70)
    x = (torch.randn(2, 9, 50) + 1) * torch.logspace(-2, 3, 9)[:, None]
    x[0, 0] = 0
    layer, x = Int8Linear(weight, bias), x.to(dtype)
    ours, expected = layer(x, dtype, gelu=gelu), F.linear(x.float(), weight, bias)
    expected = F.gelu(expected) if gelu else expected
    assert max(map(error, ours.flatten(0, 1), expected.flatten(0, 1))) < 0.04
    assert layer(x[:1, 4], dtype, gelu=gelu).equal(ours[:1, 4])


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.02)])
@pytest.mark.parametrize("grad", [False, True])
def test_a_block_equals_timms_with_or_without_the_other_tokens(bfloat16, tolerance, grad):
    ours = vit_blocks(32, 2, [0.0], norm_eps=1e-5, layer_scale=True).eval()
    stock, x = Block(32, 2, qkv_bias=True, init_values=1.0), torch.randn(3, 9, 32)
    stock.load_state_dict(ours[0].state_dict())
    with torch.set_grad_enabled(grad), torch.autocast("cpu", enabled=bfloat16):
        whole, first = ours(x), ours(x, 1)
    assert max(error(whole, stock(x)), error(first, stock(x)[:, :1])) < tolerance


@pytest.mark.parametrize("int8", [False, True])
def test_prepared_weights_follow_every_change(int8):
    layer, x = Linear(16, 8), torch.randn(4, 16)
    layer.int8, optimizer = int8, torch.optim.AdamW(layer.parameters(), lr=1, fused=True)

    def train():
        layer(x).sum().backward()
        optimizer.step()

    def train_elsewhere():
        layer.train().weight.data.mul_(-3)

    for change in (
        dict,
        train,
        train_elsewhere,
        lambda: layer.load_state_dict(Linear(16, 8).state_dict()),
    ):
        change()
        expected = F.linear(x, layer.weight, layer.bias)
        with torch.no_grad(), torch.autocast("cpu"):
            assert error(layer.eval()(x), expected) < 0.03
    assert copy.deepcopy(layer).weight.equal(layer.weight)


@on_x86
def test_a_model_in_int8_gives_nearly_its_own_features():
    model, points = tiny.build(tiny.CLASSIFIER), {"points": tiny.clouds(3)}
    with torch.no_grad():
        exact = model.embed(points)
        model.precision = "int8"
        assert 0 < error(model.embed(points), exact) < 0.05
        model.precision = "fp32"
        assert model.embed(points).equal(exact)


def test_attention_drops_its_share_with_one_mask_in_both_passes(monkeypatch):
    monkeypatch.setattr(attention, "SCORES_PER_THREAD", 5000)
    query, key = (torch.randn(5, 2, 32, 32).bfloat16().requires_grad_() for _ in range(2))
    value = torch.eye(32).bfloat16().repeat(5, 2, 1, 1).requires_grad_()  # Shows the weights.
    ours, upstream = attention.attend(query, key, value, dropout=0.25), torch.randn(5, 2, 32, 32)
    kept = ours > 0
    assert kept.float().mean() == pytest.approx(0.75, abs=0.02)
    assert (kept[1:] == kept[:-1]).float().mean() == pytest.approx(0.625, abs=0.03)
    expected = (
        (query.float() @ key.float().mT / 32**0.5).softmax(-1) * kept / 0.75
    ) @ value.float()
    found, wanted = (
        torch.autograd.grad(out, (query, key, value), upstream.to(out)) for out in (ours, expected)
    )
    assert max(map(error, (ours, *found), (expected, *wanted))) < 0.02


def test_the_decoders_attention_equals_torchs():
    layer = torch.nn.MultiheadAttention(16, 2, 0.5, batch_first=True).eval()
    torch.nn.init.normal_(layer.in_proj_bias)
    inputs = (torch.randn(2, 3, 16), *torch.randn(2, 2, 9, 16))
    torch.testing.assert_close(multi_head(layer, *inputs), layer(*inputs)[0])


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.01)])
@pytest.mark.parametrize(("groups", "k", "width"), [(700, 1, 37), (300, 5, 16), (2, 3, 1)])
def test_the_fused_norm_equals_its_three_layers(groups, k, width, dtype, tolerance):
    norm = torch.nn.BatchNorm1d(width, eps=0.1)
    torch.nn.init.normal_(norm.weight)
    stock, rows = (
        copy.deepcopy(norm),
        (torch.randn(groups * k, width) + 9).to(dtype).requires_grad_(),
    )
    ours = norm_relu_max(rows, norm, k)
    expected = stock(rows.float()).relu().view(groups, k, width).max(1).values
    upstream = torch.randn_like(ours)
    found = torch.autograd.grad(ours, (rows, *norm.parameters()), upstream)
    wanted = torch.autograd.grad(expected, (rows, *stock.parameters()), upstream.float())
    assert max(map(error, (ours, *found), (expected, *wanted))) < tolerance
    torch.testing.assert_close(norm.state_dict(), stock.state_dict())


@pytest.mark.parametrize("rows", [(16, 70), (1111,)])
def test_a_large_float32_layer_and_its_gradients_equal_torchs(rows):
    layer, x = Linear(128, 130), torch.randn(*rows, 128, requires_grad=True)
    outputs = layer(x), F.linear(x, layer.weight, layer.bias)
    found, wanted = (
        torch.autograd.grad(y.square().sum(), (x, *layer.parameters())) for y in outputs
    )
    assert max(map(error, (outputs[0], *found), (outputs[1], *wanted))) < 1e-5


@pytest.mark.parametrize("precision", ["bf16", "int8"])
@pytest.mark.parametrize("part", ["weight", "bias", "one number"])
def test_a_linear_layer_follows_any_write_to_its_weights(precision, part):
    layer, x = Linear(64, 32).eval(), torch.randn(40, 64)
    layer.int8 = precision == "int8"
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        layer(x)
        target = {"weight": layer.weight.data, "bias": layer.bias.data}.get(part)
        if target is None:
            layer.weight.data[3, 5] = 1.0
        else:
            target.copy_(torch.randn_like(target))
        found = layer(x).float()
    expected = x @ layer.weight.T + layer.bias
    assert (found - expected).abs().max() < 0.05 * expected.abs().max()
