"""From the encoded views of a shape to a feature for each point."""

from typing import Literal

import torch
from torch import Tensor

from mv3dmae.errors import InputError, check_choice
from mv3dmae.ops.lanes import runs_lanes
from mv3dmae.ops.view_pool import max_of_blends
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..interfaces import InitConfig, Neck

# How far behind its pixel's surface, in the view's depth units, a point still counts as seen.
VISIBILITY_TOLERANCE = 0.1


def sample_patches(patches: Tensor, pixels: Tensor, image_size: int) -> Tensor:
    """Read feature maps as if they had been upsampled bilinearly to the image's size.

    Args:
        patches: (B, V, L, D), square grids in row-major order.
        pixels: (B, V, N, 2) rows and columns in the image.
        image_size: The image's side.

    Returns:
        (B, V, N, D).
    """
    side = round(patches.shape[2] ** 0.5)
    places = _places(pixels, side, image_size)
    weights = (1 - (places[..., None] - torch.arange(side, device=pixels.device)).abs()).relu()
    # A dense product beats gathering four neighbours, and its gradient is deterministic.
    return (weights[..., 0, :, None] * weights[..., 1, None, :]).flatten(-2) @ patches


def _places(pixels: Tensor, side: int, image_size: int) -> Tensor:
    """Return the pixels' rows and columns in a grid of patches with this side."""
    return ((pixels + 0.5) * side / image_size - 0.5).clamp(0, side - 1)


def patch_corners(pixels: Tensor, side: int, image_size: int) -> tuple[Tensor, Tensor]:
    """Return the four patches around `pixels` (..., 2) and their bilinear shares, both (..., 4)."""
    places = _places(pixels, side, image_size)
    corners = places.floor()[..., None, :] + places.new_tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
    rows, columns = corners.long().clamp_max(side - 1).unbind(-1)
    down, across = (1 - (places[..., None, :] - corners).abs()).unbind(-1)
    return rows * side + columns, down * across


@MODELS.register_module()
class BackProjection(Neck):
    """Pool, over the views, the features at each point's own pixel (MV3D-MAE, A.7).

    Args:
        embed_dims, num_views: Filled in by the task.
        mode: `max` is the paper's; `concat` keeps the views apart, so it suits aligned shapes.
        visibility: Use only the views that see the point, or all if none does.
    """

    def __init__(
        self,
        *,
        embed_dims: Count,
        num_views: int,
        mode: Literal["max", "concat"] = "max",
        visibility: bool = False,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("back-projection mode", mode, ("max", "concat"))
        self.mode, self.visibility = mode, visibility
        self.out_dims = embed_dims if mode == "max" else num_views * embed_dims

    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, V, 1 + L, D) to (B, N, out_dims)."""
        if tokens.views is None or tokens.point_pixels is None:
            raise InputError("BackProjection needs a Segmentor with a MultiViewTokenizer.")
        where = (encoded[:, :, 1:], tokens.point_pixels, tokens.views.shape[-1])
        hidden = torch.zeros_like(tokens.point_pixels[..., 0], dtype=torch.bool)
        if self.visibility:
            hidden = self.hidden_points(tokens)
        if self.mode == "max" and runs_lanes(encoded):
            patches, pixels, image_size = where
            corners = patch_corners(pixels, round(patches.shape[2] ** 0.5), image_size)
            return max_of_blends(patches, *corners, hidden)
        features = sample_patches(*where)
        if self.visibility:
            features = features.masked_fill(
                hidden[..., None], -torch.inf if self.mode == "max" else 0.0
            )
        return features.max(1).values if self.mode == "max" else features.transpose(1, 2).flatten(2)

    @staticmethod
    def hidden_points(tokens: Tokens) -> Tensor:
        """Return (B, V, N), true where a nearer surface covers a point that another view sees."""
        assert tokens.views is not None and tokens.point_pixels is not None
        assert tokens.point_depths is not None
        rows, columns = tokens.point_pixels.unbind(-1)
        surface = tokens.views.flatten(2).gather(2, rows * tokens.views.shape[-1] + columns)
        hidden = surface - VISIBILITY_TOLERANCE > tokens.point_depths
        return hidden & ~hidden.all(1, keepdim=True)
