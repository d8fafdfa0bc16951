"""Shaded pictures of a mesh's triangles, or of a scan's points as discs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.ops.raster import Buffers, draw_discs, draw_sparse, draw_triangles
from mv3dmae.ops.shading import shade
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import InputSpec
from mv3dmae.structures.surface import Surface

from ..interfaces import Observation, Renderer
from .depth_renderer import check_points

# Discs are too rough for lines, which would trace their rims.
MESH_LINE_SHADE = 0.3
# Colours that differ by less are one grey, such as an exporter's default, which is not drawn.
LEAST_COLOUR_RANGE = 0.05
# A point of a mesh is seen if it lies no further than this behind the surface in its pixel.
SEEN_DEPTH = 0.02


class Camera(NamedTuple):
    """Takes a shape's points to pixels: column, row and nearness.

    Attributes:
        rotation: (3, 3), from the shape's frame to right, down and towards the camera.
        perspective: One over the camera's distance from the origin; 0 is orthographic.
        zoom, shift: Pixels to a unit of length, and the origin's place (3,).
    """

    rotation: np.ndarray
    perspective: float = 0.0
    zoom: float = 1.0
    shift: np.ndarray | float = 0.0

    def project(self, points: np.ndarray) -> np.ndarray:
        """Map float32 (N, 3) to (N, 3)."""
        seen = self.rotation.T @ points.T  # With long rows, NumPy is several times as fast.
        seen *= self.zoom / (1 - self.perspective * seen[2])
        return (seen + np.float32(np.reshape(self.shift, (-1, 1)))).T


def look_from(azimuth: float, elevation: float) -> np.ndarray:
    """Return the `Camera.rotation` that sees a y-up shape from these angles, in degrees."""
    turn = Rotation.from_euler("yx", (-azimuth, elevation), degrees=True).as_matrix()
    return (turn.T * (1, -1, 1)).astype(np.float32)


def rasterize(
    surface: Surface, rotation: np.ndarray, size: int, fill: float, perspective: float = 0.0
) -> tuple[Buffers, Camera]:
    """Draw a surface so that it spans the share `fill` of `size` pixels."""
    camera = Camera(rotation.astype(np.float32), perspective)
    seen = camera.project(surface.vertices).T
    low, high = seen.min(1), seen.max(1)
    zoom = fill * size / max(float((high - low)[:2].max()), 1e-3)
    camera = camera._replace(zoom=zoom, shift=size / 2 - zoom * (low + high) / 2)
    places = np.ascontiguousarray(camera.project(surface.vertices))
    colours = surface.colours
    if colours is not None and np.ptp(colours) < LEAST_COLOUR_RANGE:
        colours = None
    if surface.faces is not None:
        return draw_triangles(places, surface.faces, colours, size), camera
    normals, radii = surface.discs
    if not surface.is_dense:
        return draw_sparse(places, radii * zoom, colours, size), camera
    return draw_discs(places, normals @ camera.rotation, radii * zoom, colours, size), camera


@MODELS.register_module()
class SurfaceRenderer(Renderer):
    """Draw y-up shapes in their own colours, or grey, on white. It needs no display and no GPU.

    Faces are flat and two-sided. A picture is drawn at twice its size and averaged.

    Args:
        cameras: Azimuth and elevation of each view, in degrees.
        image_size: The pictures' side.
        fill: The share of that side which the shape spans.
        perspective: The shape's radius over the camera's distance; 0 is orthographic.
    """

    coloured = True
    observes = True
    input_spec = InputSpec(surface=True)

    def __init__(
        self,
        *,
        cameras: Sequence[Sequence[float]],
        image_size: Count = 224,
        fill: float = 0.9,
        perspective: float = 0.3,
    ) -> None:
        super().__init__()
        if not cameras or any(np.shape(camera) != (2,) for camera in cameras):
            raise InputError("cameras lists pairs of an azimuth and an elevation.")
        if not (0 < fill <= 1 and 0 <= perspective <= 0.5):
            raise InputError("fill is above 0 and at most 1; perspective is from 0 to 0.5.")
        self.rotations = np.array([look_from(*camera) for camera in cameras])
        self.num_views, self.image_size = len(cameras), image_size
        self.fill, self.perspective = fill, perspective

    def inverted_views(self) -> list[bool]:
        return [True] * self.num_views

    def draw(self, surface: Surface, turns: np.ndarray | None = None) -> Tensor:
        """Return pictures (V, 3, H, W), each of the surface after one of `turns` (V, 3, 3)."""
        rotations = self.rotations if turns is None else turns @ self.rotations
        return torch.from_numpy(np.stack([self._view(surface, r)[0] for r in rotations]))

    def _view(self, surface: Surface, rotation: np.ndarray) -> tuple[np.ndarray, Buffers, Camera]:
        size = 2 * self.image_size
        buffers, camera = rasterize(surface, rotation, size, self.fill, self.perspective)
        return shade(buffers, 0.0 if surface.faces is None else MESH_LINE_SHADE), buffers, camera

    def observe(self, points: Tensor, surface: Surface | None = None) -> Observation:
        cloud = points.detach().float().cpu().numpy()
        surface = surface or Surface(cloud)
        slack = SEEN_DEPTH if surface.faces is not None else 1.5 * np.median(surface.discs.radii)
        views = []
        for rotation in self.rotations:
            picture, buffers, camera = self._view(surface, rotation)
            places = camera.project(cloud)
            columns, rows = places[:, :2].astype(int).clip(0, 2 * self.image_size - 1).T
            seen = places[:, 2] > buffers.nearness[rows, columns] - slack * camera.zoom
            views.append((1 - picture, places[:, 1::-1] / 2 - 0.5, seen.astype(np.float32)))
        return Observation(*(torch.from_numpy(np.stack(x)) for x in zip(*views, strict=True)))

    def forward(self, points: Tensor, surfaces: Sequence[Surface] | None = None) -> Tensor:
        """Draw `surfaces`, or else points (B, N, 3), as negatives (B, V, 3, H, W)."""
        check_points(points)
        clouds = points.detach().float().cpu().numpy()
        pictures = [self.draw(surface) for surface in surfaces or map(Surface, clouds)]
        return 1 - torch.stack(pictures).to(points.device)
