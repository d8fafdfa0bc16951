"""Telling a scanned object or room from what else the scanner recorded."""

from .scans import clean_scene, clean_shape
from .units import Unit

__all__ = ["Unit", "clean_scene", "clean_shape"]
