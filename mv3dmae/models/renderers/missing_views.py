"""Rendering a batch whose data set may ask for some views to be lost."""

import torch
from torch import Tensor

from mv3dmae.errors import InputError

from ..interfaces import Inputs, Renderer


def render_inputs(renderer: Renderer, inputs: Inputs) -> Tensor:
    """Render `inputs["points"]` (B, N, 3) to (B, V, ..., H, W).

    If the inputs have `missing_views` and `noise_seeds`, one of each for every shape, that many of
    its views are replaced with N(0, 1) noise.
    """
    if "points" not in inputs:
        raise InputError("A multi-view model takes points, not voxels.")
    if "counts" in inputs and renderer.coloured:
        raise InputError(
            f"{type(renderer).__name__} needs clouds of one length. Add Canonicalize or "
            "SamplePoints to the pipeline."
        )
    surfaces = [inputs.get("surface")] if renderer.input_spec.surface else []
    views = renderer(inputs["points"], *surfaces)
    if "missing_views" not in inputs:
        return views
    views = views.clone()
    losses = zip(inputs["missing_views"], inputs["noise_seeds"], strict=True)
    for i, (count, seed) in enumerate(losses):
        if count > views.shape[1]:
            raise InputError(f"missing_views is {count}, but there are {views.shape[1]} views.")
        generator = torch.Generator().manual_seed(seed)
        missing = torch.randperm(views.shape[1], generator=generator)[:count]
        views[i, missing] = torch.randn(count, *views.shape[2:], generator=generator).to(views)
    return views


def refuse_missing_views(inputs: Inputs) -> None:
    """For models without views, whose clean score would pass for the damaged one."""
    if "missing_views" in inputs:
        raise InputError("missing_views needs a multi-view model.")


def require_grey(renderer: Renderer, task: str) -> None:
    if renderer.coloured:
        raise InputError(f"{task} needs DepthRenderer's views, not {type(renderer).__name__}'s.")
