"""Transition down as a competent user would write it: a sampling loop, a sort, then the MLP."""

import copy

import torch
from torch import Tensor, nn

from mv3dmae.models.tokenizers.transition_down import TransitionDown
from mv3dmae.structures import PointLevel


def looped_sample(points: Tensor, count: int) -> Tensor:
    """Farthest-point indices (B, count), starting from the first point."""
    rows = torch.arange(len(points), device=points.device)
    index = points.new_zeros(len(points), count, dtype=torch.long)
    nearest = torch.full_like(points[..., 0], torch.inf)
    for step in range(1, count):
        offsets = points - points[rows, index[:, step - 1], None]
        nearest = torch.minimum(nearest, offsets.square().sum(-1))
        index[:, step] = nearest.argmax(1)
    return index


class PlainTransitionDown(nn.Module):
    """The same function as `layer`, with a copy of its weights; at stride 1, in another order."""

    def __init__(self, layer: TransitionDown) -> None:
        super().__init__()
        self.stride, self.neighbours = layer.stride, layer.neighbours
        weight = torch.cat([layer.offset_linear.weight, layer.feature_linear.weight], dim=1)
        first = nn.Linear(weight.shape[1], weight.shape[0], bias=False)
        first.weight.data = weight.detach().clone()
        self.mlp = nn.Sequential(first, *copy.deepcopy(layer.mlp), nn.ReLU())

    def forward(self, level: PointLevel) -> PointLevel:
        points, features = level
        rows = torch.arange(len(points), device=points.device)[:, None]
        centres = points[rows, looped_sample(points, -(-points.shape[1] // self.stride))]
        distances = torch.cdist(centres, points, compute_mode="donot_use_mm_for_euclid_dist")
        index = distances.argsort(-1)[..., : self.neighbours]
        offsets = points[rows[..., None], index] - centres[:, :, None]
        edges = torch.cat([offsets, features[rows[..., None], index]], dim=-1)
        return PointLevel(
            centres, self.mlp(edges.flatten(0, 2)).unflatten(0, index.shape).max(2)[0]
        )
