"""Simple3D-Former's way from points to tokens."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import InputSpec, PointLevel, Tokens

from ..interfaces import InitConfig, Inputs, Tokenizer
from ..renderers.missing_views import refuse_missing_views
from .transition_down import TransitionDown


@MODELS.register_module()
class PointTokenizer(Tokenizer):
    """Two input MLPs, then transitions down that double the width (Simple3D-Former, Eqs. 8-9).

    Args:
        embed_dims: Token width; the task fills it in from the trunk.
        in_channels: 3 for coordinates, 6 with normals, 9 for blocks of a coloured room.
        num_categories: If not 0, each point also gets its shape's category, one-hot.
        strides: One for each transition-down layer; there may be none.
        neighbours: Points pooled for each kept one, itself included.
    """

    def __init__(
        self,
        *,
        embed_dims: Count,
        in_channels: int = 3,
        num_categories: int = 0,
        strides: int | Sequence[int] = (1, 4),
        neighbours: Count = 16,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        strides = (strides,) if isinstance(strides, int) else strides
        if min(strides, default=1) < 1 or embed_dims % 2 ** len(strides):
            raise InputError(f"strides {strides} must be from 1, and each halve {embed_dims}.")
        self.in_channels, self.num_categories = in_channels, num_categories
        width = embed_dims >> len(strides)
        self.feature_mlp, self.position_mlp = (
            nn.Sequential(nn.Linear(channels, width), nn.ReLU(), nn.Linear(width, width))
            for channels in (in_channels + num_categories, 3)
        )
        self.downs = nn.ModuleList(
            TransitionDown(width << i, width << (i + 1), stride, neighbours)
            for i, stride in enumerate(strides)
        )
        self.input_spec = InputSpec(channels=in_channels)
        self.needs_category = num_categories > 0
        self.neck_sizes = {"num_levels": len(strides)}

    def forward(self, inputs: Inputs) -> Tokens:
        """Tokenize `inputs["points"]` (B, N, in_channels); the levels always locate the points."""
        refuse_missing_views(inputs)
        channels = inputs.get("points")
        if channels is None or channels.ndim != 3 or channels.shape[2] != self.in_channels:
            given = "voxels" if channels is None else tuple(channels.shape)
            raise InputError(f"The model takes points (B, N, {self.in_channels}), not {given}.")
        if "counts" in inputs:  # Padding would change the neighbourhoods.
            raise InputError("The clouds differ in size; use SamplePoints with repeat=True.")
        points = channels[..., :3].float()
        if self.num_categories:
            if inputs.get("categories") is None:
                raise InputError("This model needs each shape's category.")
            one_hot = F.one_hot(inputs["categories"], self.num_categories)
            channels = torch.cat([channels, one_hot[:, None].expand(-1, points.shape[1], -1)], -1)
        with torch.autocast(points.device.type, enabled=False):  # Coordinates stay in float32.
            features = self.feature_mlp(channels.float()) + self.position_mlp(points)
        levels = [PointLevel(points, features)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        return Tokens.single(levels[-1].features.float(), levels=tuple(levels))
