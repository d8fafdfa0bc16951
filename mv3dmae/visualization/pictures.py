"""Pictures of samples, drawn without a display."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from scipy.spatial.transform import Rotation
from torch import Tensor

from mv3dmae.fileio.atomic import atomic_write
from mv3dmae.structures import ShapeSample

from .scenes import PIXELS, SCORE_THRESHOLD, draw_layer, layers_of

SHOWN_VIEWS = (0, 4, 9)
HIDDEN_COLOUR = (0.25, 0.4, 0.6)
CAMERA = Rotation.from_euler("yx", (-35, 25), degrees=True)
INCHES_PER_PANEL = 1.5

Panels = dict[str, np.ndarray]


def draw_samples(
    samples: Sequence[ShapeSample],
    classes: Sequence[str] = (),
    score_threshold: float = SCORE_THRESHOLD,
) -> np.ndarray:
    """Draw one row for each sample, with whichever views, clouds, labels and boxes it holds."""
    if not samples[0].get("is_scene"):
        return draw_rows([(_caption(sample, classes), _panels(sample)) for sample in samples])
    rows = []
    for sample in samples:
        layers = layers_of(sample, score_threshold).items()
        panels = {title: draw_layer(layer, classes) for title, layer in layers}
        rows.append((sample.get("name", ""), panels))
    return draw_rows(rows, PIXELS / 100)


def draw_rows(rows: Sequence[tuple[str, Panels]], inches: float = INCHES_PER_PANEL) -> np.ndarray:
    """Draw captioned rows of titled panels as (H, W, 3) uint8 RGB.

    A panel is an RGB image (H, W, 3), a y-up unit cloud (N, 3), or one with labels (N, 4).
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    widths = [1 if p.ndim == 2 else p.shape[1] / p.shape[0] for p in rows[0][1].values()]
    size = (inches * sum(widths) + 0.5, inches * len(rows) + 0.4)
    figure = Figure(size, dpi=100, layout="constrained")
    grid: Any = figure.subplots(len(rows), len(widths), squeeze=False, width_ratios=widths)
    titles_above: list[str] = []
    for (caption, panels), row in zip(rows, grid, strict=True):
        for (title, panel), axes in zip(panels.items(), row, strict=True):
            if panel.ndim == 2:
                _scatter(axes, panel)
            else:
                axes.imshow(panel)
            axes.set(xticks=[], yticks=[], frame_on=False)
            if list(panels) != titles_above:
                axes.set_title(title, fontsize=8, parse_math=False)
        row[0].set_ylabel(caption, fontsize=8, parse_math=False)
        titles_above = list(panels)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def show_picture(picture: np.ndarray, seconds: float) -> None:
    """Show (H, W, 3) in a window for `seconds`, or with 0 until it is closed."""
    from matplotlib import pyplot  # Importing it picks a window system.

    pyplot.figure("mv3dmae", clear=True)
    pyplot.imshow(picture)
    pyplot.axis("off")
    if seconds:
        pyplot.pause(seconds)
    else:
        pyplot.show()


def _panels(sample: ShapeSample) -> Panels:
    panels = {"input points": sample.points.cpu().numpy()}
    for title, field in (("true parts", "gt_pts_seg"), ("predicted parts", "pred_pts_seg")):
        if field in sample:
            panels[title] = np.c_[panels["input points"], sample.get(field).pts_semantic_mask]
    if "views" in sample:
        panels["input views"] = _strip(sample.views)
    if "mask" in sample:
        patch = sample.views.shape[-1] // sample.mask.shape[-1]
        hidden = _strip(sample.mask.repeat_interleave(patch, 1).repeat_interleave(patch, 2))
        panels["masked views"] = np.where(hidden > 0, HIDDEN_COLOUR, panels["input views"])
    if "pred_views" in sample:
        pasted = " (with the visible patches pasted in)" if sample.visible_pasted else ""
        panels[f"reconstructed views{pasted}"] = _strip(sample.pred_views)
    if "pred_points" in sample:
        panels["reconstructed points"] = sample.pred_points.cpu().numpy()
    return panels


def _strip(views: Tensor) -> np.ndarray:
    return np.hstack([as_rgb(views[i]) for i in SHOWN_VIEWS if i < len(views)])


def as_rgb(view: Tensor) -> np.ndarray:
    """Turn a view (H, W) or (3, H, W) into an image (H, W, 3)."""
    return view.float().clamp(0, 1).expand(3, -1, -1).permute(1, 2, 0).cpu().numpy()


def _scatter(axes: Any, points: np.ndarray) -> None:
    seen = np.c_[CAMERA.apply(points[:, :3]), points[:, 3:]]
    x, y, nearness, *labels = seen[seen[:, 2].argsort()].T
    if labels:
        colours = colormaps["tab10"](labels[0].astype(int) % 10)
    else:
        colours = colormaps["viridis"]((nearness + 1) / 2)
    axes.scatter(x, y, s=min(4, 3000 / max(len(points), 1)), c=colours, linewidths=0)
    axes.set(xlim=(-1, 1), ylim=(-1, 1), aspect="equal")


def _caption(sample: ShapeSample, classes: Sequence[str]) -> str:
    lines = [classes[sample.gt_label]] if classes and "gt_label" in sample else []
    if classes and "pred_label" in sample:
        lines.append(f"predicted: {classes[sample.pred_label]}")
    return "\n".join(lines)


def save_picture(picture: np.ndarray, path: Path) -> None:
    """Write (H, W, 3) as a PNG file."""
    from matplotlib.image import imsave

    with atomic_write(path) as file:
        imsave(file, picture, format="png")


def file_stem(sample: ShapeSample) -> str:
    """Name a sample's files after its index and its shape."""
    stem = re.sub(r"[^\w-]+", "_", sample.name)[:100]
    return f"{sample.sample_idx:05d}_{stem}"
