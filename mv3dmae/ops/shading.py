"""From a z-buffer to a picture: one light, darker hollows, and thin lines along steps."""

import math

import numpy as np
from scipy.ndimage import uniform_filter

from .jit import cached_jit
from .raster import Buffers

# Above the camera and to its left, as column, row and nearness.
LIGHT = (-0.348, -0.497, 0.795)
AMBIENT = 0.35
# Even a white surface stays darker than the white background.
BRIGHTEST = 0.85
# A hollow is dimmed by up to HOLLOW_SHADE once it lies HOLLOW_DEPTH behind all within HOLLOW_REACH.
# Both lengths are shares of the picture's side.
HOLLOW_SHADE, HOLLOW_DEPTH, HOLLOW_REACH = 0.4, 0.03, 0.025
# A line is at its darkest where the surface bends or steps by this many pixels.
LINE_STEP = 2.0


def shade(buffers: Buffers, line_shade: float) -> np.ndarray:
    """Shade buffers of side 2S as RGB (3, S, S) on white; lines dim it by up to `line_shade`."""
    coarse = buffers.nearness[::2, ::2]
    covered = np.isfinite(coarse)
    window = 2 * int(HOLLOW_REACH * len(coarse)) + 1
    sums = uniform_filter(np.where(covered, coarse, np.float32(0)), window)
    surroundings = sums / uniform_filter(covered.astype(np.float32), window).clip(1e-3)
    picture = np.zeros((3, *coarse.shape), np.float32)
    _shade(*buffers, surroundings, line_shade, picture)
    return picture


@cached_jit
def _shade(
    nearness: np.ndarray,
    normals: np.ndarray,
    colours: np.ndarray,
    surroundings: np.ndarray,
    line_shade: float,
    picture: np.ndarray,
) -> None:
    last = len(nearness) - 1
    for row in range(last + 1):
        for column in range(last + 1):
            z = nearness[row, column]
            if z == -np.inf:
                for channel in range(3):
                    picture[channel, row // 2, column // 2] += 0.25
                continue
            x, y, facing = normals[row, column]
            length = math.sqrt(float(x) ** 2 + float(y) ** 2 + float(facing) ** 2) + 1e-30
            lit = max((x * LIGHT[0] + y * LIGHT[1] + facing * LIGHT[2]) / length, 0.0)
            behind = (surroundings[row // 2, column // 2] - z) / (HOLLOW_DEPTH * last)
            down = nearness[max(row - 1, 0), column] + nearness[min(row + 1, last), column]
            across = nearness[row, max(column - 1, 0)] + nearness[row, min(column + 1, last)]
            bend = (abs(down - 2 * z) + abs(across - 2 * z)) / LINE_STEP

            brightness = BRIGHTEST * (AMBIENT + (1 - AMBIENT) * lit)
            brightness *= 1 - HOLLOW_SHADE * min(max(behind, 0.0), 1.0)
            brightness *= 1 - line_shade * min(bend, 1.0)
            for channel in range(3):
                colour = colours[row, column, channel] if colours.shape[2] else 1.0
                picture[channel, row // 2, column // 2] += 0.25 * brightness * colour
