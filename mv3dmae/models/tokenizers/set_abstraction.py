"""3DETR's pre-encoder."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from mv3dmae.errors import InputError
from mv3dmae.ops import ball_query, furthest_point_sample, gather_points
from mv3dmae.ops.norm_pool import norm_relu_max
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import PointLevel, Tokens

from ..interfaces import InitConfig, Inputs, Tokenizer, build_part


@MODELS.register_module()
class SetAbstraction(Tokenizer):
    """Pool an MLP of the offsets in a ball around sampled centres (Simple3D-Former, §4.3).

    Args:
        embed_dims: Token width; the task fills it in from the trunk.
        num_centres: Points to keep.
        radius, neighbours: Size of a ball in metres, and the points taken from it.
        widths: Those of the MLP.
        transitions: Config of a point tokenizer that makes fewer, wider tokens of the centres.
            Without one, the centres are the tokens.
    """

    def __init__(
        self,
        *,
        embed_dims: Count,
        num_centres: Count = 2048,
        radius: float = 0.2,
        neighbours: Count = 64,
        widths: Sequence[int] = (64, 128, 256),
        transitions: dict[str, Any] | None = None,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.num_centres, self.radius, self.neighbours = num_centres, radius, neighbours
        self.mlp = nn.Sequential()
        for before, after in pairwise((3, *widths)):
            linear = nn.Linear(before, after, bias=False)
            self.mlp.extend([linear, nn.BatchNorm1d(after), nn.ReLU(inplace=True)])
        del self.mlp[-1]  # It costs less after the maximum.
        self.transitions: Tokenizer | None = None
        self.neck_sizes = {"num_levels": 0}
        if transitions is not None:
            self.transitions = build_part(
                transitions, Tokenizer, embed_dims=embed_dims, in_channels=3 + widths[-1]
            )
            self.neck_sizes = self.transitions.neck_sizes
        elif widths[-1] != embed_dims:
            raise InputError(f"Without transitions, widths must end in the trunk's {embed_dims}.")

    def forward(self, inputs: Inputs) -> Tokens:
        """Tokenize `inputs["points"]` (B, N, 3); the first level holds the centres."""
        points = inputs["points"]
        centres = gather_points(points, furthest_point_sample(points, self.num_centres))
        index = ball_query(centres, points, self.radius, self.neighbours)
        offsets = (gather_points(points, index) - centres[:, :, None]) / self.radius
        rows, layers = offsets.flatten(0, 2), list(self.mlp)
        for linear, norm in zip(layers[::3], layers[1::3], strict=True):
            rows = norm_relu_max(linear(rows), norm, self.neighbours if norm is layers[-1] else 1)
        pooled = rows.unflatten(0, index.shape[:2]).float()
        if self.transitions is None:
            return Tokens.single(pooled, levels=(PointLevel(centres, pooled),))
        return self.transitions({"points": torch.cat([centres, pooled], dim=-1)})
