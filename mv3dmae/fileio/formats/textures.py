"""Colours that a mesh keeps on its faces or in pictures, carried to its vertices."""

import io
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import lacks
from mv3dmae.fileio.limits import check_bytes

UNPAINTED = 0.5


def read_linked(source: Path, *names: str) -> bytes:
    """Read the file that `source` links to, under the first of its spellings that exists."""
    for name in names:
        link = Path(name.replace("\\", "/"))
        # Exporters write the paths of their own machine, and users move the files together.
        for relative in (link, Path(link.name)):
            if not relative.is_absolute() and (found := source.parent / relative).is_file():
                check_bytes(found.stat().st_size)
                return found.read_bytes()
    raise InputError(f"needs the file '{names[0][:200]}' beside it")


def texture_colours(picture: bytes, uv: np.ndarray) -> np.ndarray:
    """Look up colours (N, 3), from 0 to 1, at `uv` (N, 2), with v from the bottom row."""
    from PIL import Image, UnidentifiedImageError

    try:
        pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))[::-1]
    except UnidentifiedImageError:
        raise InputError("its colours are in a texture that is not PNG, JPEG or WebP") from None
    size = np.array(pixels.shape[1::-1])
    tiled = np.where(uv == 1, 1, uv % 1)
    u, v = np.minimum(tiled * size, size - 1).astype(int).T
    return pixels[v, u] / 255


def vertex_colours(corners: np.ndarray, colours: np.ndarray, count: int) -> np.ndarray:
    """Give each of `count` vertices the mean of the colours (C, 3) of its corners (C,)."""
    if not len(corners):
        raise lacks("colours")
    corners = corners.astype(np.int64)
    uses = np.bincount(corners, minlength=count)[:, None]
    sums = np.column_stack([np.bincount(corners, channel, count) for channel in colours.T])
    return np.where(uses > 0, sums / uses.clip(1), UNPAINTED)
