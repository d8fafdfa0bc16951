"""A picture of the views that a model reads."""

from pathlib import Path
from typing import Any, Unpack

import torch

from mv3dmae.datasets import InputPipeline
from mv3dmae.datasets.reading import ReadOptions, check_reading
from mv3dmae.datasets.transforms.loading import Sources, name_of
from mv3dmae.engine import ModelBundle
from mv3dmae.errors import InputError, check_suffix
from mv3dmae.fileio.outputs import check_replaceable
from mv3dmae.models import Appearance, DepthRenderer, Renderer
from mv3dmae.models.renderers.missing_views import render_inputs
from mv3dmae.structures.geometry import UpAxis
from mv3dmae.structures.left_out import log_left_out
from mv3dmae.structures.picture import Panel, Picture, as_rgb
from mv3dmae.visualization import draw_rows, save_picture

from .failures import collecting
from .inferencer import Model, list_inputs

MAX_SHAPES = 50


@torch.no_grad()
def render_views(
    inputs: Sources,
    out: str | Path,
    *,
    model: Model | None = None,
    up: UpAxis | None = None,
    failures: list[InputError] | None = None,
    **reading: Unpack[ReadOptions],
) -> list[UpAxis]:
    """Write a PNG file with a row of views for each shape; by default the paper's depth views.

    Returns:
        The axis that each usable input was read with as up.
    """
    out, sources = check_suffix(out, ".png"), list_inputs(inputs)
    check_replaceable(out)
    check_reading(reading)
    if len(sources) > MAX_SHAPES:
        raise InputError(f"There are {len(sources)} shapes, and a picture holds {MAX_SHAPES}.")
    renderer, appearances, pipeline = _renderers_of(model)
    rows, axes, left_out = [], [], []
    for source in sources:
        with collecting(failures):
            prepared = pipeline.prepare(source, up, **reading)
            points, surface = prepared.inputs["points"], prepared.inputs.get("surface")
            views = render_inputs(renderer, {"points": points[None], "surface": [surface]})[0]
            inverted = renderer.inverted_views()
            views[inverted] = 1 - views[inverted]
            panels: dict[str, Panel] = {f"view {n}": as_rgb(v) for n, v in enumerate(views, 1)}
            for part in appearances:
                pictures = part.pictures(surface, points) if part.describes(surface) else []
                panels |= {f"surface {n}": as_rgb(v) for n, v in enumerate(pictures, 1)}
            rows.append(Picture(f"{Path(name_of(source)).name[-22:]}\n{prepared.up} up", panels))
            axes.append(prepared.up)
            left_out.append((name_of(source), prepared.left_out))
    log_left_out(left_out)
    if rows:
        save_picture(draw_rows(rows), out)
    return axes


def _renderers_of(model: Model | None) -> tuple[Renderer, list[Any], InputPipeline]:
    if model is None:
        return DepthRenderer(preset="zero-shot"), [], InputPipeline().posed("fixed")
    bundle = ModelBundle.open(model).detached()
    if (renderer := bundle.task.view_renderer()) is None:
        raise InputError(f"{bundle.name} is not a multi-view model.")
    appearances = [part for part in bundle.task.modules() if isinstance(part, Appearance)]
    return renderer.cpu(), appearances, bundle.pipeline
