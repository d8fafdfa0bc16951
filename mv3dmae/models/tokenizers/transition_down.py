"""Pooling neighbourhoods into fewer, wider points."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.ops import furthest_point_sample, gather_points, knn
from mv3dmae.ops.edges import activate_edges
from mv3dmae.ops.lanes import runs_lanes
from mv3dmae.ops.norm_pool import as_affine, norm_relu_max
from mv3dmae.structures import PointLevel

from ..linear import Linear


class TransitionDown(nn.Module):
    """Keep one point in `stride`, and pool an MLP of its neighbours' offsets and features."""

    def __init__(self, in_dims: int, out_dims: int, stride: int, neighbours: int) -> None:
        super().__init__()
        self.stride, self.neighbours = stride, neighbours
        self.offset_linear = nn.Linear(3, out_dims, bias=False)
        self.feature_linear = nn.Linear(in_dims, out_dims, bias=False)
        self.mlp = nn.Sequential(
            nn.BatchNorm1d(out_dims),
            nn.ReLU(inplace=True),
            Linear(out_dims, out_dims, bias=False),
            nn.BatchNorm1d(out_dims),
        )

    def forward(self, level: PointLevel) -> PointLevel:
        """Map N points to ceil(N / stride)."""
        points = centres = level.points
        if self.stride > 1:  # Sampling every point would only reorder them.
            count = -(-points.shape[1] // self.stride)
            centres = gather_points(points, furthest_point_sample(points, count))
        index = knn(centres, points, self.neighbours)[1]
        activate = self.activate_fused if runs_lanes(points) else self.activate
        edges = self.mlp[2](activate(level, centres, index))
        pooled = norm_relu_max(edges, self.mlp[3], index.shape[2])
        return PointLevel(centres, pooled.unflatten(0, index.shape[:2]))

    def activate(self, level: PointLevel, centres: Tensor, index: Tensor) -> Tensor:
        """Run the first layer on the neighbours `index` (B, M, k) of `centres` (B, M, 3).

        Returns:
            (B * M * k, out_dims).
        """
        offsets = gather_points(level.points, index) - centres[:, :, None]
        # The first layer is linear, so each point is multiplied once, not once for each use.
        edges = gather_points(self.feature_linear(level.features), index).flatten(0, 2)
        edges = torch.addmm(edges, offsets.flatten(0, 2), self.offset_linear.weight.T)
        return norm_relu_max(edges, self.mlp[0])

    def activate_fused(self, level: PointLevel, centres: Tensor, index: Tensor) -> Tensor:
        """The same as `activate`, with the norm applied to points and not to edges."""
        norm, features = self.mlp[0], self.feature_linear(level.features)
        with torch.autocast("cpu", enabled=False):
            origin = level.points[:, :1]  # Keeps the differences below from cancelling.
            sources = self.offset_linear(level.points - origin) + features
            anchors = self.offset_linear(centres - origin)
            moments = _edge_moments(sources, anchors, index) if norm.training else None
            scale, shift = as_affine(norm, moments, index.numel())
        sources = torch.addcmul(shift, sources, scale)
        return activate_edges(sources, anchors * scale, index, features.dtype).flatten(0, 2)


def _edge_moments(sources: Tensor, anchors: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and variance (C,) of `sources[index] - anchors` over all edges, without forming them."""
    starts = torch.arange(len(index))[:, None, None] * sources.shape[1]
    index, sources, anchors = (x.flatten(0, 1) for x in (index + starts, sources, anchors))
    uses = index.flatten().bincount(minlength=len(sources)) / index.numel()
    source_mean, anchor_mean = uses @ sources, anchors.mean(0)
    sources, anchors = sources - source_mean.detach(), anchors - anchor_mean
    around = F.embedding_bag(index, sources, mode="sum")
    cross = (anchors * torch.add(anchors, around, alpha=-2 / index.shape[1])).mean(0)
    return source_mean - anchor_mean, uses @ sources.square() + cross
