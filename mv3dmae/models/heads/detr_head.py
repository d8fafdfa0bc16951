"""3DETR's decoder and box heads."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.ops import furthest_point_sample, gather_points
from mv3dmae.ops.attention import attend
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures.boxes import BoxQueries

from ..interfaces import InitConfig, Part
from ..layers import init_linear_layers

# A flat scan still needs a scale along its thin side.
MIN_EXTENT = 0.1


def _normed_mlp(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    mlp = nn.Sequential()
    for before, after in pairwise(widths):
        mlp.extend([nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()])
        mlp.append(nn.Dropout(dropout))
    return mlp


def multi_head(layer: nn.MultiheadAttention, *inputs: Tensor) -> Tensor:
    """Apply `layer` to queries (B, Q, D), keys and values (B, N, D), through `attend`."""
    projected = map(F.linear, inputs, layer.in_proj_weight.chunk(3), layer.in_proj_bias.chunk(3))
    query, key, value = (x.unflatten(2, (layer.num_heads, -1)).transpose(1, 2) for x in projected)
    out = attend(query, key, value, dropout=layer.dropout if layer.training else 0.0)
    return layer.out_proj(out.transpose(1, 2).flatten(2))


class DecoderLayer(nn.Module):
    """Pre-norm self-attention, cross-attention and MLP. Positions enter queries and keys only."""

    def __init__(self, dims: int, num_heads: int, hidden_dims: int, dropout: float) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(dims) for _ in range(3))
        self.self_attention, self.cross_attention = (
            nn.MultiheadAttention(dims, num_heads, dropout, batch_first=True) for _ in range(2)
        )
        self.mlp = nn.Sequential(
            nn.Linear(dims, hidden_dims),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_dims, dims),
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, positions: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Update queries (B, Q, D) at `positions` (B, Q, D) from the scene's (B, N, D)."""
        normed = self.norms[0](x)
        placed = normed + positions
        x = x + self.dropout(multi_head(self.self_attention, placed, placed, normed))
        placed = self.norms[1](x) + positions
        x = x + self.dropout(multi_head(self.cross_attention, placed, keys, values))
        return x + self.dropout(self.mlp(self.norms[2](x)))


@MODELS.register_module()
class DETRHead(Part):
    """Decode queries sampled from a scene into boxes, as 3DETR does (Simple3D-Former, §4.3).

    Args:
        in_dims: Length of a point's feature; filled in by the task.
        num_classes: Left out, training takes it from the data set.
        embed_dims, depth, num_heads, hidden_dims: Size of the decoder.
        num_queries: The most boxes in a scene. A box's centre is within 0.5 m of its query along
            each axis, so a larger scene needs more.
        num_angle_bins: Coarse classes of the yaw.
        dropout, head_dropout: Rates in the decoder and in the five heads.
    """

    frequencies: Tensor

    def __init__(
        self,
        *,
        in_dims: int,
        num_classes: int,
        embed_dims: Count = 256,
        depth: int = 8,
        num_heads: int = 4,
        hidden_dims: int = 256,
        num_queries: Count = 128,
        num_angle_bins: int = 12,
        dropout: float = 0.1,
        head_dropout: float = 0.3,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        dims, self.num_queries = embed_dims, num_queries
        self.register_buffer("frequencies", torch.randn(3, dims // 2))
        self.project = _normed_mlp(in_dims, dims, dims, dims)
        self.embed_queries = nn.Sequential(
            nn.Linear(dims, dims), nn.ReLU(), nn.Linear(dims, dims), nn.ReLU()
        )
        self.layers = nn.ModuleList(
            DecoderLayer(dims, num_heads, hidden_dims, dropout) for _ in range(depth)
        )
        init_linear_layers(self.layers)
        self.norm = nn.LayerNorm(dims)
        outputs = (num_classes + 1, 3, 3, num_angle_bins, num_angle_bins)
        self.hidden = nn.ModuleList(
            _normed_mlp(dims, dims, dims, dropout=head_dropout) for _ in outputs
        )
        self.outputs = nn.ModuleList(nn.Linear(dims, size) for size in outputs)

    def forward(self, features: Tensor, points: Tensor, low: Tensor, high: Tensor) -> BoxQueries:
        """Read features (B, N, in_dims) at points (B, N, 3) within `low` and `high` (B, 3)."""
        extents = (high - low).clamp_min(MIN_EXTENT)
        chosen = furthest_point_sample(points, self.num_queries)
        unit = (points - low[:, None]) / extents[:, None]
        # Spelt out, because autocast would round the angles of a matrix product.
        angles = 2 * torch.pi * (unit[..., None] * self.frequencies).sum(2)
        fourier = torch.cat([angles.sin(), angles.cos()], dim=-1)
        values = self.project(features.flatten(0, 1)).unflatten(0, points.shape[:2])
        positions, keys = self.embed_queries(gather_points(fourier, chosen)), values + fourier

        x, decoded = torch.zeros_like(positions, dtype=torch.float32), []
        for layer in self.layers:
            x = layer(x, positions, keys, values)
            decoded.append(x)
        x = self.norm(torch.stack(decoded if self.training else decoded[-1:]))
        hidden = [mlp(x.flatten(0, 2)).unflatten(0, x.shape[:3]) for mlp in self.hidden]
        with torch.autocast(points.device.type, enabled=False):
            logits, shifts, sizes, angle_logits, residuals = (
                linear(state.float()) for linear, state in zip(self.outputs, hidden, strict=True)
            )
        centres = gather_points(points, chosen) + shifts.sigmoid() - 0.5
        sizes = sizes.sigmoid() * extents[:, None]
        return BoxQueries(logits, centres, sizes, angle_logits, residuals, extents)
