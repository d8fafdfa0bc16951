"""A feature for every point, from a frozen trunk's views and from the geometry around it."""

from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mv3dmae.errors import InputError, check_choice
from mv3dmae.ops import knn
from mv3dmae.ops.point_geometry import (
    PLACE_DIMS,
    ROOM_DIMS,
    SHAPE_DIMS,
    room_geometry,
    shape_geometry,
)
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..interfaces import InitConfig, Neck
from .back_projection import patch_corners

FILL_NEIGHBOURS = 3


@MODELS.register_module()
class PointFeatures(Neck):
    """Average the patch maps at each point's pixel over the views that see it, and add geometry.

    A point that no view sees takes the features of its nearest neighbours that one does.

    Args:
        embed_dims: Filled in by the task.
        geometry: `shape` for y-up points of unit radius, or `room` for z-up points in metres.
        colours: Also pass on each point's own colour, its next three numbers.

    Attributes:
        view_dims: How many of the feature's numbers, at its start, come from the views.
    """

    def __init__(
        self,
        *,
        embed_dims: Count,
        geometry: Literal["shape", "room"] = "shape",
        colours: bool = False,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("geometry", geometry, ("shape", "room"))
        self.describe = shape_geometry if geometry == "shape" else room_geometry
        self.view_dims, self.colours = embed_dims, colours
        geometry_dims = SHAPE_DIMS + PLACE_DIMS if geometry == "shape" else ROOM_DIMS
        self.out_dims = embed_dims + 3 * colours + geometry_dims

    @torch.compiler.disable
    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, V, 1 + L, D) to float32 (B, N, out_dims)."""
        if tokens.point_weights is None:
            raise InputError("PointFeatures needs a SurfaceRenderer or a RoomRenderer.")
        assert tokens.views is not None and tokens.point_pixels is not None
        assert tokens.points is not None
        shapes = zip(encoded, tokens.point_pixels, tokens.point_weights, tokens.points, strict=True)
        features = []
        with torch.autocast(encoded.device.type, enabled=False):
            for maps, pixels, weights, points in shapes:
                places = points[:, :3]
                seen = mean_over_views(maps[:, 1:].float(), pixels, weights, tokens.views.shape[-1])
                geometry = self.describe(np.ascontiguousarray(places.detach().cpu().numpy()))
                colours = points[:, 3 : 3 + 3 * self.colours]
                joined = torch.cat([seen, colours, torch.from_numpy(geometry).to(seen)], dim=1)
                hidden = ~weights.any(0)
                if hidden.any() and not hidden.all():
                    joined[hidden, : self.view_dims] = from_neighbours(seen, places, hidden)
                features.append(joined)
        # A tile's features are hundreds of megabytes, which stacking would copy.
        return features[0][None] if len(features) == 1 else torch.stack(features)


def mean_over_views(patches: Tensor, pixels: Tensor, weights: Tensor, image_size: int) -> Tensor:
    """Blend patch maps (V, L, D) at pixels (V, N, 2) with weights (V, N), giving (N, D)."""
    points, views = weights.T.nonzero().unbind(1)
    side = round(patches.shape[1] ** 0.5)
    corners, shares = patch_corners(pixels[views, points], side, image_size)
    shares = shares * (weights[views, points] / weights.sum(0)[points])[:, None]
    counts = (weights != 0).sum(0) * corners.shape[1]
    return F.embedding_bag(
        (corners + views[:, None] * patches.shape[1]).flatten(),
        patches.flatten(0, 1),
        counts.cumsum(0) - counts,
        mode="sum",
        per_sample_weights=shares.flatten(),
    )


def from_neighbours(features: Tensor, points: Tensor, hidden: Tensor) -> Tensor:
    """Average features (N, D) near each `hidden` (N,) one of points (N, 3), giving (n, D)."""
    near = knn(points[None, hidden], points[None, ~hidden], FILL_NEIGHBOURS)[1][0]
    return F.embedding_bag((~hidden).nonzero()[:, 0][near], features, mode="mean")
