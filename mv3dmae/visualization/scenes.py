"""Labelled points and boxes as pictures and PLY files."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from mv3dmae.fileio.outputs import check_replaceable
from mv3dmae.fileio.ply import write_ply
from mv3dmae.ops import box_corners
from mv3dmae.structures import Layer

PALETTE = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)], bytes=True)[:, :3]
BOX_EDGES = np.array(
    [edge for i in range(4) for edge in ((i, (i + 1) % 4), (i + 4, (i + 1) % 4 + 4), (i, i + 4))]
)
CAMERA = Rotation.from_euler("zx", (-20, -40), degrees=True)
PIXELS = 440
KEY_FONT_SIZE = 10
MAX_DRAWN_POINTS = 200_000
# A picture leaves out the top of a labelled room, because the ceiling would hide the rest.
DRAWN_HEIGHT = 0.8


def colour_of(labels: np.ndarray) -> np.ndarray:
    return PALETTE[labels % len(PALETTE)]


def point_colours(layer: Layer) -> np.ndarray:
    """Return 8-bit colours (N, 3): those of the labels, or else grey by height."""
    if layer.labels is not None:
        return colour_of(layer.labels)
    heights = layer.points[:, 2]
    heights = (heights - heights.min()) / (np.ptp(heights) or 1.0)
    return np.repeat((200 - 130 * heights).astype(np.uint8)[:, None], 3, axis=1)


def box_wires(layer: Layer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the boxes' vertices (8K, 3), their labels (8K,) and edges (12K, 2)."""
    assert layer.boxes is not None
    edges = BOX_EDGES + 8 * np.arange(len(layer.boxes))[:, None, None]
    vertices = box_corners(layer.boxes).numpy().reshape(-1, 3)
    return vertices, layer.box_labels.repeat(8), edges.reshape(-1, 2)


def write_layer(layer: Layer, stem: Path) -> None:
    """Write `STEM.ply` and, for a detection, `STEM_boxes.ply`."""
    boxes_file = Path(f"{stem}_boxes.ply")
    if layer.boxes is not None:
        check_replaceable(boxes_file)  # Before its points are written.
    labels = np.full(len(layer.points), -1) if layer.labels is None else layer.labels
    write_ply(Path(f"{stem}.ply"), layer.points, point_colours(layer), labels)
    if layer.boxes is not None:
        vertices, labels, edges = box_wires(layer)
        write_ply(boxes_file, vertices, colour_of(labels), labels, edges)


def draw_layer(layer: Layer, classes: Sequence[str]) -> np.ndarray:
    """Draw a z-up scene from above, with a key to its colours, as (H, W, 3) uint8."""
    step = -(-len(layer.points) // MAX_DRAWN_POINTS)
    points, colours, origin = layer.points[::step], point_colours(layer)[::step], layer.points[0]
    if layer.labels is not None:
        low = points[:, 2] - points[:, 2].min() <= DRAWN_HEIGHT * np.ptp(points[:, 2])
        points, colours = points[low], colours[low]
    seen = CAMERA.apply(points - origin)
    middle, side = (seen.min(0) + seen.max(0))[:2] / 2, np.ptp(seen[:, :2], axis=0).max() or 1.0

    def to_pixels(turned: np.ndarray) -> np.ndarray:
        return ((turned[:, :2] - middle) / side * (0.9, -0.9) + 0.5) * PIXELS

    # Later writes win, so the nearest points go last.
    order = seen[:, 2].argsort()
    dot = np.indices((2, 2) if len(points) > 10_000 else (3, 3)).reshape(2, -1).T
    columns, rows = (to_pixels(seen[order]).astype(int)[:, None] + dot).reshape(-1, 2).T
    canvas = np.full((PIXELS, PIXELS, 3), 255, np.uint8)
    canvas[rows, columns] = colours[order].repeat(len(dot), axis=0)

    image = Image.fromarray(canvas)
    pen = ImageDraw.Draw(image)
    if layer.boxes is not None and len(layer.boxes):
        vertices, labels, edges = box_wires(layer)
        ends = to_pixels(CAMERA.apply(vertices - origin))
        for edge in edges:
            pen.line(ends[edge].ravel().tolist(), tuple(colour_of(labels[edge[0]]).tolist()), 2)
    shown = np.unique(layer.box_labels if layer.labels is None else layer.labels)
    for row, label in enumerate(shown):
        name = classes[label] if 0 <= label < len(classes) else "unlabelled"
        pen.rectangle((2, 12 * row + 3, 10, 12 * row + 11), tuple(colour_of(label).tolist()))
        _draw_name(pen, 14, 12 * row + 1, name)
    return np.asarray(image)


def _draw_name(pen: ImageDraw.ImageDraw, x: float, y: float, name: str) -> None:
    if name.isascii():
        pen.text((x, y), name, "black")
        return
    from .fonts import font_with, spell_out  # Listing the fonts is slow on a first run.

    for entry, chars in groupby(spell_out(name), font_with):  # Pillow takes one font at a time.
        assert entry is not None
        text, font = "".join(chars), ImageFont.truetype(entry.fname, KEY_FONT_SIZE)
        pen.text((x, y + KEY_FONT_SIZE), text, "black", font, anchor="ls")
        x += font.getlength(text)
