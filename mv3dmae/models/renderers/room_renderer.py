"""Pictures of a scanned room, from where a person could stand in it."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from mv3dmae.ops.discs import covariances, nearest
from mv3dmae.ops.raster import draw_discs
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import InputSpec
from mv3dmae.structures.geometry import TO_Y_UP
from mv3dmae.structures.surface import Surface

from ..interfaces import Observation, Renderer
from .surface_renderer import look_from

# Lengths are in metres.
EYE_HEIGHT, NEAREST, CANDIDATE_STEP = 1.5, 0.3, 0.25
# A place counts as free enough with this much room around the eye; then the middle is preferred.
CLEARANCE = 0.9
DISC_NEIGHBOURS, MAX_DISC_PIXELS = 8, 12.0
# A point is seen if it is no more than this many of its own radii behind the surface in its pixel.
SEEN_RADII = 2.5
BACKGROUND = 0.5
LOOKS = (
    *((azimuth, 25) for azimuth in (0, 90, 180, 270)),
    *((azimuth, -20) for azimuth in (45, 135, 225, 315)),
)


@MODELS.register_module()
class RoomRenderer(Renderer):
    """Draw z-up points in metres as discs, with 90° cameras at eye height.

    Args:
        colours: The points' next three numbers are their colours; without, they are shaded grey.
        spacing: The most floor, along each side, that one place for the cameras serves.
        cameras: Azimuth and downward tilt of each view from a place, in degrees.
        image_size: The pictures' side.
    """

    coloured = True
    observes = True

    def __init__(
        self,
        *,
        colours: bool = True,
        spacing: float = 2.5,
        cameras: Sequence[Sequence[float]] = LOOKS,
        image_size: Count = 224,
    ) -> None:
        super().__init__()
        self.colours, self.spacing, self.image_size = colours, spacing, image_size
        self.rotations = [TO_Y_UP["z"] @ look_from(*camera) for camera in cameras]
        self.num_views = len(cameras)
        # A `SceneSegmentor`'s blocks end with three numbers more, which are not read.
        self.input_spec = InputSpec(channels=9 if colours else 6)

    def observe(self, points: Tensor, surface: Surface | None = None) -> Observation:
        rows = points.detach().float().cpu().numpy()
        places = rows[:, :3]
        distinct, owners = np.unique(places, axis=0, return_inverse=True)  # Blocks repeat points.
        distances, near = nearest(distinct, DISC_NEIGHBOURS + 1)
        radii = distances[:, -1][near].mean(1).astype(np.float32)[owners]
        normals = np.zeros_like(places)
        if not self.colours:
            normals = np.linalg.eigh(covariances(distinct, near))[1][owners, :, 0]
        views = []
        for eye in camera_places(distinct, self.spacing):
            rays = places - eye
            ranges = np.linalg.norm(rays, axis=1) + 1e-6
            colours = rows[:, 3:6]
            if not self.colours:
                lit = np.abs((rays * normals).sum(1)) / ranges
                colours = (0.2 + 0.7 * lit)[:, None].repeat(3, axis=1)
            views += [self._view(rays @ rotation, radii, colours) for rotation in self.rotations]
        return Observation(*(torch.from_numpy(np.stack(x)) for x in zip(*views, strict=True)))

    def _view(
        self, seen: np.ndarray, radii: np.ndarray, colours: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the picture (3, H, W), pixels (N, 2) and weights (N,) of points (N, 3)."""
        size, depths = self.image_size, -seen[:, 2]
        reach = np.maximum(np.abs(seen[:, 0]), np.abs(seen[:, 1]))
        shown = np.flatnonzero((depths > NEAREST) & (reach < depths))
        zoom = size / 2 / depths[shown]
        # In logarithms, a step in depth counts as many pixels as that step sideways would.
        nearness = -size / 2 * np.log(depths[shown])
        places = np.c_[seen[shown, :2] * zoom[:, None] + size / 2, nearness]
        widths = (radii[shown] * zoom).clip(1, MAX_DISC_PIXELS)
        buffers = draw_discs(places, None, widths, colours[shown], size, trim=False)
        picture = np.where(np.isfinite(buffers.nearness)[..., None], buffers.colours, BACKGROUND)

        pixels, weights = np.zeros((len(seen), 2), np.float32), np.zeros(len(seen), np.float32)
        pixels[shown] = places[:, 1::-1] - 0.5
        columns, rows = places[:, :2].astype(int).clip(0, size - 1).T
        weights[shown] = nearness > buffers.nearness[rows, columns] - SEEN_RADII * widths
        return picture.transpose(2, 0, 1).astype(np.float32), pixels, weights


def camera_places(points: np.ndarray, spacing: float) -> np.ndarray:
    """Choose a free place (P, 3) in each cell of the floor that z-up points (N, 3) cover."""
    floor, ceiling = np.quantile(points[:, 2], (0.005, 0.995))
    height = floor + np.clip(0.7 * (ceiling - floor), 1.0, EYE_HEIGHT)
    low, sides = points[:, :2].min(0), np.ptp(points[:, :2], axis=0) + 1e-3
    counts = np.ceil(sides / spacing).astype(int)
    # Only above or below points, which leaves out what lies beyond the walls.
    steps = np.unique(((points[:, :2] - low) / CANDIDATE_STEP).astype(int), axis=0)
    spots = ((steps + 0.5) * CANDIDATE_STEP).clip(max=sides - 1e-4)
    candidates = np.c_[spots + low, np.full(len(spots), height)]
    clearance = KDTree(points).query(candidates, distance_upper_bound=CLEARANCE)[0]
    cells, within = np.divmod(spots / sides * counts, 1)
    scores = clearance.clip(max=CLEARANCE) - 0.2 * np.linalg.norm(within - 0.5, axis=1)
    members = ((cells == cell).all(1) for cell in product(*map(range, counts)))
    best = [np.where(inside, scores, -np.inf).argmax() for inside in members if inside.any()]
    return candidates[best].astype(np.float32)
