"""What networks count badly: a part's holes, and its teeth, spokes or corners."""

import numpy as np
from scipy import ndimage

from mv3dmae.registry import MODELS
from mv3dmae.structures.surface import Surface

from ..renderers.surface_renderer import look_from, rasterize
from .base import Descriptor

CAMERAS = ((0, 0), (90, 0), (0, 90))
SIDE, FILL = 256, 0.96
ANGLES, RINGS = 384, 124
# Repeats in one turn that are told apart: along the rim, and inside it.
RIM_HARMONICS, INNER_HARMONICS = 96, 16
MAX_HOLES, MIN_HOLE_PIXELS = 24, 12


@MODELS.register_module()
class Outline(Descriptor):
    """The holes and the angular spectra of three silhouettes, summed, so their order is free."""

    out_dims = MAX_HOLES + 1 + RIM_HARMONICS + INNER_HARMONICS

    def describe(self, surface: Surface) -> np.ndarray:
        views = (rasterize(surface, look_from(*camera), SIDE, FILL)[0] for camera in CAMERAS)
        return np.sum([describe_silhouette(np.isfinite(view.nearness)) for view in views], axis=0)


def describe_silhouette(covered: np.ndarray) -> np.ndarray:
    """Describe a mask (S, S) by its count of holes and two spectra, whichever way it is turned."""
    gaps, _ = ndimage.label(~np.pad(covered, 1))
    outside = gaps[1:-1, 1:-1] == 1
    holes = int((np.bincount(gaps.ravel())[2:] >= MIN_HOLE_PIXELS).sum())
    counts = np.eye(MAX_HOLES + 1)[min(holes, MAX_HOLES)]
    rows, columns = np.nonzero(~outside)
    if not len(rows):  # A flat shape, seen edge on.
        return np.r_[counts, np.zeros(RIM_HARMONICS + INNER_HARMONICS)]

    centre = np.array([rows.mean(), columns.mean()])
    reach = np.hypot(rows - centre[0], columns - centre[1]).max()
    angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)
    rays = np.multiply.outer([np.sin(angles), np.cos(angles)], np.linspace(0, reach, RINGS))
    places = np.rint(rays + centre[:, None, None]).astype(int).clip(0, len(covered) - 1)
    within = ~outside[*places]
    rim = _spectrum(within.mean(1), RIM_HARMONICS)
    inner = _spectrum((within & ~covered[*places]).mean(1), INNER_HARMONICS)
    return np.r_[counts, rim, inner]


def _spectrum(profile: np.ndarray, harmonics: int) -> np.ndarray:
    """Weigh each harmonic by its order, or the overall form would drown the small repeats."""
    orders = np.arange(1, harmonics + 1)
    return np.abs(np.fft.rfft(profile, norm="forward"))[orders] * orders * 2
