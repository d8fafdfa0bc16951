"""What a task shows of a sample. `mv3dmae.visualization` draws it."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

SCORE_THRESHOLD = 0.3


class Layer(NamedTuple):
    """Points (N, 3) with any labels (N,), and any boxes (K, 7) with their labels (K,)."""

    points: np.ndarray
    labels: np.ndarray | None = None
    boxes: Tensor | None = None
    box_labels: np.ndarray = np.zeros(0, int)


# An RGB image (H, W, 3), a y-up unit cloud (N, 3), one with labels (N, 4), or a z-up scene.
Panel = np.ndarray | Layer


class Picture(NamedTuple):
    """One row of panels, by title."""

    caption: str
    panels: dict[str, Panel]


def as_rgb(view: Tensor) -> np.ndarray:
    """Turn a view (H, W) or (3, H, W) into an image (H, W, 3)."""
    return view.float().clamp(0, 1).expand(3, -1, -1).permute(1, 2, 0).cpu().numpy()
