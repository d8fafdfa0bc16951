"""Points to images."""

from .depth_renderer import DepthRenderer
from .room_renderer import RoomRenderer
from .splat_renderer import SplatRenderer
from .surface_renderer import SurfaceRenderer

__all__ = ["DepthRenderer", "RoomRenderer", "SplatRenderer", "SurfaceRenderer"]
