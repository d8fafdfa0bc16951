"""Points to images."""

from .depth_renderer import DepthRenderer
from .splat_renderer import SplatRenderer

__all__ = ["DepthRenderer", "SplatRenderer"]
