"""Points to images."""

from .depth_renderer import DepthRenderer

__all__ = ["DepthRenderer"]
