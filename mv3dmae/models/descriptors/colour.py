"""How much of a surface has each colour."""

import numpy as np

from mv3dmae.fileio.mesh import face_areas
from mv3dmae.registry import MODELS
from mv3dmae.structures.surface import Surface

from .base import Descriptor
from .histograms import soft_histogram

LEVELS = 4
MAX_FACES = 50_000


@MODELS.register_module()
class Colour(Descriptor):
    """The square roots of an RGB histogram by area, so that a cosine compares two of them."""

    needs = "colour"
    out_dims = LEVELS**3

    def knows(self, surface: Surface) -> bool:
        return surface.colours is not None

    def describe(self, surface: Surface) -> np.ndarray:
        colours = surface.colours
        assert colours is not None
        areas = np.ones(len(colours))
        if surface.faces is not None:
            faces = surface.faces[:: -(-len(surface.faces) // MAX_FACES)]
            colours = colours[faces].reshape(-1, 3)
            areas = face_areas(surface.vertices, faces).repeat(3) + 1e-20
        return np.sqrt(soft_histogram(colours, LEVELS, areas / areas.sum())).ravel()
