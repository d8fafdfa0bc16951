"""Points to images."""

from .depth_renderer import DepthRenderer
from .splat_renderer import SplatRenderer
from .surface_renderer import SurfaceRenderer

__all__ = ["DepthRenderer", "SplatRenderer", "SurfaceRenderer"]
