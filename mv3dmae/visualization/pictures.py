"""Pictures of samples, drawn without a display."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from scipy.spatial.transform import Rotation

from mv3dmae.fileio.outputs import SIGNATURE, write_output
from mv3dmae.structures import Layer, Picture, ShapeSample

from .scenes import PIXELS, draw_layer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CAMERA = Rotation.from_euler("yx", (-35, 25), degrees=True)
INCHES_PER_PANEL = 1.5


def draw_rows(rows: Sequence[Picture], classes: Sequence[str] = ()) -> np.ndarray:
    """Draw pictures one below another as (H, W, 3) uint8 RGB; `classes` name a scene's labels."""
    from matplotlib.figure import Figure

    has_scenes = any(isinstance(panel, Layer) for panel in rows[0].panels.values())
    inches = PIXELS / 100 if has_scenes else INCHES_PER_PANEL
    drawn = [
        {t: draw_layer(p, classes) if isinstance(p, Layer) else p for t, p in row.panels.items()}
        for row in rows
    ]
    widths = [1 if p.ndim == 2 else p.shape[1] / p.shape[0] for p in drawn[0].values()]
    size = (inches * sum(widths) + 0.5, inches * len(rows) + 0.4)
    figure = Figure(size, dpi=100, layout="constrained")
    grid: Any = figure.subplots(len(rows), len(widths), squeeze=False, width_ratios=widths)
    titles_above: list[str] = []
    for (caption, _), panels, row in zip(rows, drawn, grid, strict=True):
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
    return _rasterize(figure)


def _rasterize(figure: "Figure") -> np.ndarray:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.text import Text

    from .fonts import make_legible

    for label in figure.findobj(Text):
        make_legible(label)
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


def _scatter(axes: Any, points: np.ndarray) -> None:
    seen = np.c_[CAMERA.apply(points[:, :3]), points[:, 3:]]
    x, y, nearness, *labels = seen[seen[:, 2].argsort()].T
    if labels:
        colours = colormaps["tab10"](labels[0].astype(int) % 10)
    else:
        colours = colormaps["viridis"]((nearness + 1) / 2)
    axes.scatter(x, y, s=min(4, 3000 / max(len(points), 1)), c=colours, linewidths=0)
    axes.set(xlim=(-1, 1), ylim=(-1, 1), aspect="equal")


def save_picture(picture: np.ndarray, path: Path) -> None:
    """Write (H, W, 3) as a PNG file, which may replace only a picture of this package's."""
    from matplotlib.image import imsave

    with write_output(path) as file:
        imsave(file, picture, format="png", metadata={"Software": SIGNATURE})


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a figure as `save_picture` does."""
    save_picture(_rasterize(figure), path)


def file_stem(sample: ShapeSample) -> str:
    """Name a sample's files after its index and its shape."""
    stem = re.sub(r"[^\w-]+", "_", sample.name)[:100]
    return f"{sample.sample_idx:05d}_{stem}"
