"""What a shape's feature gains from the whole file: its look, outline, colour and size."""

from .appearance import Appearance
from .base import Descriptor, Descriptors
from .colour import Colour
from .outline import Outline
from .size import Size

__all__ = ["Appearance", "Colour", "Descriptor", "Descriptors", "Outline", "Size"]
