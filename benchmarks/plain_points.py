"""The point models as a competent user would write them: a sampling loop and distance matrices."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from mv3dmae.models import SetAbstraction
from mv3dmae.models.heads import detr_head
from mv3dmae.models.necks import transition_up
from mv3dmae.models.tokenizers.transition_down import TransitionDown
from mv3dmae.structures import PointLevel, Tokens

from .plain import PlainTrunk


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


def distances(a: Tensor, b: Tensor) -> Tensor:
    with torch.autocast(a.device.type, enabled=False):
        return torch.cdist(a, b)


def pick(values: Tensor, index: Tensor) -> Tensor:
    """Pick rows of `values` (B, N, C) by `index` (B, ...)."""
    rows = index.flatten(1)[..., None].expand(-1, -1, values.shape[2])
    return values.gather(1, rows).view(*index.shape, -1)


def dense_interpolate(queries: Tensor, points: Tensor, features: Tensor) -> Tensor:
    gaps, index = distances(queries, points).topk(3, largest=False)
    weights = 1 / (gaps.square() + 1e-8)
    return (pick(features, index) * (weights / weights.sum(-1, keepdim=True))[..., None]).sum(2)


def dense_ball_query(queries: Tensor, points: Tensor, radius: float, k: int) -> Tensor:
    count = points.shape[1]
    order = torch.arange(count, dtype=torch.int32, device=points.device)
    index = order.where(distances(queries, points) < radius, count).topk(k, largest=False).values
    return index.where(index < count, index[..., :1]).long()


class PlainSetAbstraction(nn.Module):
    """The same function as `layer`, whose weights it takes over."""

    def __init__(self, layer: SetAbstraction) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, inputs: dict[str, Tensor]) -> Tokens:
        layer, points = self.layer, inputs["points"]
        centres = pick(points, looped_sample(points, layer.num_centres))
        index = dense_ball_query(centres, points, layer.radius, layer.neighbours)
        offsets = (pick(points, index) - centres[:, :, None]) / layer.radius
        pooled = layer.mlp(offsets.flatten(0, 2)).relu_().unflatten(0, index.shape).max(2)[0]
        assert layer.transitions is not None
        return layer.transitions({"points": torch.cat([centres, pooled.float()], dim=-1)})


def plain_point_model(model: Any, *, as_published: bool = False) -> Any:
    """Copy a point task with plain layers. Run it within `plain_operators`."""
    model = copy.deepcopy(model)
    model.backbone = PlainTrunk(model.backbone)
    tokenizer = getattr(model.tokenizer, "transitions", model.tokenizer)
    tokenizer.downs = nn.ModuleList(
        PlainTransitionDown(layer, as_published=as_published) for layer in tokenizer.downs
    )
    if isinstance(model.tokenizer, SetAbstraction):
        model.tokenizer = PlainSetAbstraction(model.tokenizer)
    return model


@contextmanager
def plain_operators() -> Iterator[None]:
    with (
        mock.patch.object(transition_up, "interpolate", dense_interpolate),
        mock.patch.object(transition_up, "norm_relu_max", lambda rows, norm: norm(rows).relu_()),
        mock.patch.object(detr_head, "multi_head", lambda m, *x: m(*x, need_weights=False)[0]),
        mock.patch.object(detr_head, "furthest_point_sample", looped_sample),
    ):
        yield


class PlainTransitionDown(nn.Module):
    """The same function as `layer`, with a copy of its weights.

    With `as_published` it works as the authors' code does: it sorts every row of distances, and
    samples at stride 1 too, which only changes the order.
    """

    def __init__(self, layer: TransitionDown, *, as_published: bool = False) -> None:
        super().__init__()
        self.as_published = as_published
        self.stride, self.neighbours = layer.stride, layer.neighbours
        weight = torch.cat([layer.offset_linear.weight, layer.feature_linear.weight], dim=1)
        first = nn.Linear(weight.shape[1], weight.shape[0], bias=False)
        first.weight.data = weight.detach().clone()
        self.mlp = nn.Sequential(first, *copy.deepcopy(layer.mlp), nn.ReLU(inplace=True))
        self.mlp[3] = nn.Linear(len(weight), len(weight), bias=False)
        self.mlp[3].load_state_dict(layer.mlp[2].state_dict())

    def forward(self, level: PointLevel) -> PointLevel:
        points, features = level
        centres = points
        if self.stride > 1 or self.as_published:
            centres = pick(points, looped_sample(points, -(-points.shape[1] // self.stride)))
        if self.as_published:
            gaps = torch.cdist(centres, points, compute_mode="donot_use_mm_for_euclid_dist")
            index = gaps.argsort(-1)[..., : self.neighbours]
        else:
            index = distances(centres, points).topk(self.neighbours, largest=False).indices
        edges = torch.cat([pick(points, index) - centres[:, :, None], pick(features, index)], -1)
        pooled = self.mlp(edges.flatten(0, 2)).unflatten(0, index.shape).max(2)[0]
        return PointLevel(centres, pooled)
