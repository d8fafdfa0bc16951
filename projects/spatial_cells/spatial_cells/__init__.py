"""Importing this registers the extension's parts."""

from .dataset import Staircases, staircase
from .readout import CellReadout

__all__ = ["CellReadout", "Staircases", "staircase"]
