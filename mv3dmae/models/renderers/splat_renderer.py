"""Colour pictures of a point cloud that show its inside as well as its surface."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.ops import knn
from mv3dmae.ops.clouds import fit_box, spread_sample
from mv3dmae.registry import MODELS, Count

from ..interfaces import Renderer
from .depth_renderer import EPSILON, FAINTEST, check_points

CHANNELS = ("depth", "density", "thickness")
# The spacing of a cloud is measured at this many points, from this many neighbours of each.
SPACING_POINTS, SPACING_NEIGHBOURS = 256, 8
# The nearest point outweighs the farthest by e to this power: a soft z-buffer.
OCCLUSION = 25.0
DARKEST = 0.1
# A surface appears at this density, in points, and is opaque 1 / EDGE_SLOPE above it.
EDGE, EDGE_SLOPE = 0.05, 1.5
# Cuts the Gaussians off before their products become denormal numbers, which are slow.
LEAST_EXPONENT = -38.0


@MODELS.register_module()
class ViewGroup(nn.Module):
    """Orthographic views in one style. Each point is a Gaussian, so a picture is a matrix product.

    Args:
        cameras: Azimuth and elevation of each view, in degrees.
        channels: One name for a grey picture, or three for a coloured one. `depth` is the nearest
            surface, `density` an X-ray, and `thickness` the way from the nearest to the farthest.
        splat: The Gaussians' deviation, as a share of the cloud's spacing.
        stretch: From 0, which keeps the shape's proportions, to 1, which makes its box a cube.
        fill: The share of the picture's side that the shape spans.
        detail: Pixels drawn for each one given; below 1 suits wide splats and is quicker.
        lathe: Move each point round the up axis into the picture's plane, which draws a profile.
        invert: Have the tokenizer read it as dark on light.
    """

    rotations: Tensor

    def __init__(
        self,
        *,
        cameras: Sequence[Sequence[float]],
        channels: Sequence[str] = ("depth",),
        splat: float = 0.45,
        stretch: float = 0.0,
        fill: float = 0.9,
        detail: float = 0.5,
        lathe: bool = False,
        invert: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(channels, str) or len(channels) not in (1, 3):
            raise InputError(f"channels lists one name or three, not {channels!r}.")
        for channel in channels:
            check_choice("channel", channel, CHANNELS)
        if not (splat > 0 and 0 <= stretch <= 1 and 0 < fill <= 1 and 0 < detail <= 1):
            raise InputError("splat, fill and detail are above 0; all but splat are from 0 to 1.")
        if not cameras or any(np.shape(camera) != (2,) for camera in cameras):
            raise InputError("cameras lists pairs of an azimuth and an elevation.")
        self.channels, self.splat, self.stretch = tuple(channels), splat, stretch
        self.fill, self.detail, self.lathe, self.invert = fill, detail, lathe, invert
        turns = Rotation.from_euler("yx", [(-a, e) for a, e in cameras], degrees=True)
        to_picture = torch.tensor([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])  # Row, column, nearness.
        rotations = to_picture @ torch.from_numpy(turns.as_matrix()).float()
        self.register_buffer("rotations", rotations, persistent=False)
        level = len({elevation for _, elevation in cameras}) == 1
        self.rings = (len(cameras),) if level else (1,) * len(cameras)

    def forward(self, points: Tensor, spacing: Tensor, size: int, sample: bool = False) -> Tensor:
        """Draw points (B, N, 3), which lie `spacing` (B,) apart, as (B, V, 3, size, size).

        With `sample`, V is 1: each cloud is seen by one camera, drawn at random.
        """
        rotations = self.rotations
        if sample:
            cameras = torch.randint(len(rotations), (len(points), 1), device=points.device)
            rotations = rotations[cameras]
        seen = rotations @ points.mT[:, None]
        rows, columns, nearness = seen.unbind(2)
        if self.lathe:
            columns = columns.sign() * points[..., ::2].square().sum(2).sqrt()[:, None]
        places = torch.stack([rows, columns], dim=2)
        low, high = places.amin(3, keepdim=True), places.amax(3, keepdim=True)
        zoom = 2 * self.fill / (high - low).amax(2, keepdim=True).clamp_min(1e-3)
        side = max(round(size * self.detail), 1)
        deviation = (self.splat * spacing.view(-1, 1, 1, 1) * zoom).clamp_min(1 / side)
        pixels = (torch.arange(side, device=points.device) + 0.5) * (2 / side) - 1
        reach = deviation * 2**0.5
        places = (places - (low + high) / 2) * (zoom / reach)
        profiles = places[..., None] - (pixels / reach)[:, :, :, None]
        profiles = profiles.mul_(profiles).neg_().clamp_min_(LEAST_EXPONENT).exp_()
        pictures = self._shade(profiles[:, :, 0].mT, profiles[:, :, 1], nearness)
        pictures = F.interpolate(pictures.flatten(0, 1), (size, size), mode="bilinear")
        return pictures.unflatten(0, seen.shape[:2]).expand(-1, -1, 3, -1, -1)

    def _shade(self, down: Tensor, across: Tensor, nearness: Tensor) -> Tensor:
        """Combine profiles (B, V, S, N) and (B, V, N, S) into channels (B, V, C, S, S)."""
        low, high = nearness.amin(2, keepdim=True), nearness.amax(2, keepdim=True)
        nearness = ((nearness - low) / (high - low).clamp_min(1e-3))[:, :, None]

        def surface(priority: Tensor) -> Tensor:
            weighted = down * (OCCLUSION * priority).exp()
            # Counted from 1, again to stay clear of denormal numbers.
            return (weighted * (nearness + 1)) @ across / (weighted @ across) - 1

        density = down @ across
        usual = density.square().sum((2, 3), keepdim=True) / density.sum((2, 3), keepdim=True)
        layers = {"density": 1 - (-density / usual.clamp_min(EPSILON)).exp()}
        if self.channels != ("density",):
            opacity = ((density - EDGE) * EDGE_SLOPE).clamp(0, 1)
            front = surface(nearness)
            layers["depth"] = (DARKEST + (1 - DARKEST) * front) * opacity
            if "thickness" in self.channels:
                thickness = (front - surface(1 - nearness)).clamp(0, 1)
                layers["thickness"] = (DARKEST + (1 - DARKEST) * thickness) * opacity
        return F.threshold(torch.stack([layers[c] for c in self.channels], dim=2), FAINTEST, 0.0)


@MODELS.register_module()
class SplatRenderer(Renderer):
    """Render y-up clouds in several styles, light on a background of 0.

    Frozen 2D weights gain more from a view in a new style than from another camera or more pixels.
    The splats follow the cloud's spacing, so every point counts: give each cloud once, unpadded.

    Args:
        groups: `ViewGroup` configs, whose views follow one another.
        image_size: The pictures' side.
        sample_views: In training, draw one random view of each group, which makes a step that
            much cheaper. It needs a read-out that averages views: mode `groups` or `mean`.
    """

    coloured = True

    def __init__(
        self,
        *,
        groups: Sequence[dict[str, Any]],
        image_size: Count = 112,
        sample_views: bool = False,
    ) -> None:
        super().__init__()
        built = [MODELS.build(group) for group in groups]
        if not built:
            raise InputError("SplatRenderer needs at least one group of views.")
        self.groups, self.image_size = nn.ModuleList(built), image_size
        self.rings = tuple(ring for group in built for ring in group.rings)
        self.group_sizes = tuple(len(group.rotations) for group in built)
        self.num_views = sum(self.group_sizes)
        self.sample_views = sample_views

    @property
    def sampling(self) -> bool:
        return self.sample_views and self.training

    def inverted_views(self) -> list[bool]:
        groups: Any = self.groups
        if self.sampling:
            return [group.invert for group in groups]
        return [group.invert for group in groups for _ in range(len(group.rotations))]

    @torch.no_grad()
    def forward(self, points: Tensor) -> Tensor:
        """Map points (B, N, 3) to float32 pictures (B, V, 3, H, W)."""
        check_points(points)
        groups: Any = self.groups
        with torch.autocast(points.device.type, enabled=False):
            clouds = {s: fit_box(points, s) for s in {group.stretch for group in groups}}
            spacings = {stretch: _spacing(cloud) for stretch, cloud in clouds.items()}
            views = [
                group(
                    clouds[group.stretch], spacings[group.stretch], self.image_size, self.sampling
                )
                for group in groups
            ]
        return torch.cat(views, dim=1)


def _spacing(points: Tensor) -> Tensor:
    """Return the side (B,) of the square of surface that a typical point of (B, N, 3) has."""
    squares = knn(spread_sample(points, SPACING_POINTS), points, SPACING_NEIGHBOURS + 1)[0]
    areas = squares[..., -1].clamp_min(EPSILON) * (math.pi / SPACING_NEIGHBOURS)
    return (areas.log().mean(1) / 2).exp()
