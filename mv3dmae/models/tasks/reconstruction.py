"""How the two pre-training stages show what they rebuild."""

import numpy as np
from torch import Tensor

from mv3dmae.structures import ShapeSample
from mv3dmae.structures.picture import Panel, as_rgb

from .base import Record

SHOWN_VIEWS = (0, 4, 9)
HIDDEN_COLOUR = (0.25, 0.4, 0.6)


def summarize_reconstruction(report: Record) -> str:
    return f"rebuilt with Chamfer distance {report['chamfer']:.4f}"


def reconstruction_panels(sample: ShapeSample) -> dict[str, Panel]:
    """Show whichever a sample holds of its masked views, rebuilt views and rebuilt points."""
    panels: dict[str, Panel] = {}
    if "mask" in sample:
        views = view_strip(sample.views)
        patch = sample.views.shape[-1] // sample.mask.shape[-1]
        hidden = view_strip(sample.mask.repeat_interleave(patch, 1).repeat_interleave(patch, 2))
        pasted = " (with the visible patches pasted in)" if sample.visible_pasted else ""
        panels["input views"] = views
        panels["masked views"] = np.where(hidden > 0, HIDDEN_COLOUR, views)
        panels[f"reconstructed views{pasted}"] = view_strip(sample.pred_views)
    if "pred_points" in sample:
        panels["reconstructed points"] = sample.pred_points.cpu().numpy()
    return panels


def view_strip(views: Tensor) -> np.ndarray:
    """Put a few of the views (V, ..., H, W) side by side, as one RGB image."""
    return np.hstack([as_rgb(views[i]) for i in SHOWN_VIEWS if i < len(views)])
