import itertools

import pytest
import torch

from mv3dmae.models import MvSwin
from mv3dmae.models.necks.window_attention import SwinBlock, WindowAttention

CELLS = torch.tensor(list(itertools.product(range(8), repeat=2)))


def masked_attention(layer, x, bias):
    """Attend over a whole 8 x 8 map, with `bias` (64, 64) in place of windows."""
    qkv = layer.qkv(layer.norm(x.flatten(2, 3))).unflatten(-1, (3, layer.num_heads, -1))
    query, key, value = qkv.unbind(3)
    if layer.shared_query:
        query = torch.stack([query.max(1).values] * x.shape[1], dim=1)
    scores = torch.einsum("bvihd,bvjhd->bvhij", query, key) / query.shape[-1] ** 0.5 + bias
    out = torch.einsum("bvhij,bvjhd->bvihd", scores.softmax(-1), value)
    return x + layer.proj(out.flatten(3)).view_as(x)


def same_window(shift):
    windows = (CELLS - shift).div(4, rounding_mode="floor")
    return torch.where((windows[:, None] == windows).all(-1), 0.0, -torch.inf)


@pytest.mark.parametrize("shift", [0, 2])
def test_a_swin_block_matches_masked_global_attention(shift):
    block, x = SwinBlock(6, 2, 4, grid_size=8, window=4, shift=shift), torch.randn(2, 3, 8, 8, 6)
    rows, columns = ((CELLS[:, None] - CELLS).clamp(-3, 3) + 3).unbind(-1)
    bias = block.relative_bias.view(7, 7)[rows, columns] + same_window(shift)
    attended = masked_attention(block.attn, x, bias)
    torch.testing.assert_close(block(x), attended + block.mlp(block.norm(attended)))


def test_mv_attention_shares_the_maximum_query():
    layer, x = WindowAttention(6, 2, 4, 4, shared_query=True), torch.randn(2, 3, 8, 8, 6)
    torch.testing.assert_close(layer(x), masked_attention(layer, x, same_window(0)))


@pytest.mark.parametrize(("mode", "mixes"), [("mv", True), ("self", False), ("none", False)])
def test_only_mv_attention_mixes_the_views(mode, mixes):
    swin = MvSwin(image_size=32, num_views=2, embed_dims=4, depths=(1, 1, 1), view_attention=mode)
    views = torch.rand(1, 2, 32, 32, 1)
    other = torch.cat([views[:, :1], torch.rand(1, 1, 32, 32, 1)], dim=1)
    assert torch.equal(swin.blocks(views)[:, 0], swin.blocks(other)[:, 0]) != mixes


@pytest.mark.parametrize(
    ("image_size", "windows", "shifts"),
    [
        (224, [14] * 10, [0, 7, 0, 7, 0, 0, 0, 0, 0, 0]),
        (112, [14] * 4 + [7] * 6, [0, 7] + [0] * 8),
    ],
)
def test_windows_are_clamped_to_the_grid(image_size, windows, shifts):
    swin = MvSwin(image_size=image_size, num_views=10)
    blocks = [block for block in swin.blocks if isinstance(block, SwinBlock)]
    assert [block.attn.window for block in blocks] == windows
    assert [block.shift for block in blocks] == shifts
    assert swin.fusion.weight.shape == (1024, 2240)
