"""Labelled points and boxes as pictures and PLY files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from matplotlib import colormaps
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from mv3dmae.fileio.ply import write_ply
from mv3dmae.ops import box_corners
from mv3dmae.structures.boxes import box_tensor

SCORE_THRESHOLD = 0.3
PALETTE = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)], bytes=True)[:, :3]
BOX_EDGES = np.array(
    [edge for i in range(4) for edge in ((i, (i + 1) % 4), (i + 4, (i + 1) % 4 + 4), (i, i + 4))]
)
CAMERA = Rotation.from_euler("zx", (-20, -40), degrees=True)
PIXELS = 440
MAX_DRAWN_POINTS = 200_000
# A picture leaves out the top of a labelled room, because the ceiling would hide the rest.
DRAWN_HEIGHT = 0.8


class Layer(NamedTuple):
    """Points (N, 3) with 8-bit colours (N, 3) and any labels (N,), and boxes.

    The boxes are corners (K, 8, 3) with labels (K,).
    """

    points: np.ndarray
    colours: np.ndarray
    labels: np.ndarray | None = None
    corners: np.ndarray | None = None
    box_labels: np.ndarray = np.zeros(0, int)

    def wires(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the boxes' vertices (8K, 3), their labels (8K,) and edges (12K, 2)."""
        assert self.corners is not None
        edges = BOX_EDGES + 8 * np.arange(len(self.corners))[:, None, None]
        return self.corners.reshape(-1, 3), self.box_labels.repeat(8), edges.reshape(-1, 2)


def colour_of(labels: np.ndarray) -> np.ndarray:
    return PALETTE[labels % len(PALETTE)]


def layers_of(sample: Any, score_threshold: float = SCORE_THRESHOLD) -> dict[str, Layer]:
    """Return whichever of `true` and `predicted` a sample holds, on its `points`."""
    points = sample.points.cpu().numpy()[:, :3]
    layers, scored = {}, sample.get("eval_ann_info") or {}
    for title, field in (("true", "gt_pts_seg"), ("predicted", "pred_pts_seg")):
        if "pts_semantic_mask" in sample.get(field, ()):
            labels = sample.get(field).pts_semantic_mask.numpy()
            layers[title] = Layer(points, colour_of(labels), labels)
    boxed = {}
    if "gt_bboxes_3d" in scored:
        boxed["true"] = (box_tensor(scored["gt_bboxes_3d"]), scored["gt_labels_3d"])
    elif "bboxes_3d" in (truth := sample.get("gt_instances_3d", ())):
        boxed["true"] = (box_tensor(truth.bboxes_3d), truth.labels_3d)
    if found := sample.get("pred_instances_3d"):
        sure = found.scores_3d >= score_threshold
        boxed["predicted"] = (box_tensor(found.bboxes_3d)[sure], found.labels_3d[sure])
    elif found is not None:
        boxed["predicted"] = (torch.zeros(0, 7), np.zeros(0, int))
    for title, (boxes, labels) in boxed.items():
        corners = box_corners(boxes).numpy()
        layers[title] = Layer(points, _grey_by_height(points), None, corners, np.asarray(labels))
    return layers or {"points": Layer(points, _grey_by_height(points))}


def _grey_by_height(points: np.ndarray) -> np.ndarray:
    heights = (points[:, 2] - points[:, 2].min()) / (np.ptp(points[:, 2]) or 1.0)
    return np.repeat((200 - 130 * heights).astype(np.uint8)[:, None], 3, axis=1)


def write_layer(layer: Layer, stem: Path) -> None:
    """Write `STEM.ply` and, for a detection, `STEM_boxes.ply`."""
    labels = np.full(len(layer.points), -1) if layer.labels is None else layer.labels
    write_ply(Path(f"{stem}.ply"), layer.points, layer.colours, labels)
    if layer.corners is not None:
        vertices, labels, edges = layer.wires()
        write_ply(Path(f"{stem}_boxes.ply"), vertices, colour_of(labels), labels, edges)


def draw_layer(layer: Layer, classes: Sequence[str]) -> np.ndarray:
    """Draw a z-up scene from above, with a key to its colours, as (H, W, 3) uint8."""
    step = -(-len(layer.points) // MAX_DRAWN_POINTS)
    points, colours, origin = layer.points[::step], layer.colours[::step], layer.points[0]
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
    if layer.corners is not None and len(layer.corners):
        vertices, labels, edges = layer.wires()
        ends = to_pixels(CAMERA.apply(vertices - origin))
        for edge in edges:
            pen.line(ends[edge].ravel().tolist(), tuple(colour_of(labels[edge[0]]).tolist()), 2)
    shown = np.unique(layer.box_labels if layer.labels is None else layer.labels)
    for row, label in enumerate(shown):
        name = classes[label] if 0 <= label < len(classes) else "unlabelled"
        pen.rectangle((2, 12 * row + 3, 10, 12 * row + 11), tuple(colour_of(label).tolist()))
        pen.text((14, 12 * row + 1), name, "black")
    return np.asarray(image)
