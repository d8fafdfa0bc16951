"""Running an encoder with a `PointFeatures` neck on a whole object, or on a scan tile by tile."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mv3dmae.structures import InputSpec
from mv3dmae.structures.surface import Surface

from .data_preprocessor import unpadded
from .interfaces import Inputs
from .renderers import RoomRenderer
from .room_blocks import cover_scan
from .tasks.encoder_task import EncoderTask

# In metres: a scan is thinned to one point in each such cube, and cut into such tiles.
CELL, TILE = 0.05, 5.8


def whole_input_spec(task: EncoderTask) -> InputSpec:
    """Say what `features_by_tile` takes: whole scans if the task's cameras stand in a room."""
    renderer = task.view_renderer()
    if isinstance(renderer, RoomRenderer):
        return replace(InputSpec.of_scenes(6 if renderer.colours else 3), cell=CELL)
    return task.tokenizer.input_spec


def each_input(inputs: Inputs) -> Iterator[tuple[Tensor, Surface | None]]:
    """Yield a batch's clouds (N, C) with their surfaces."""
    clouds = unpadded(inputs)
    return zip(clouds, inputs.get("surface") or [None] * len(clouds), strict=True)


def features_by_tile(
    task: EncoderTask, points: Tensor, surface: Surface | None, wanted: np.ndarray | None = None
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the indices (n,) and features (n, F) of runs of points (N, C), each point once.

    Tiles with none of the `wanted` points (N,) are passed over.
    """
    tiles = [(np.arange(len(points)), len(points))]
    if task.input_spec.kind == "scene":
        tiles = list(cover_scan(points[:, :3].cpu().numpy(), TILE))
    for members, count in tqdm(tiles, "Scan", unit=" tiles", delay=10, leave=False):
        if wanted is not None and not wanted[members[:count]].any():
            continue
        index = torch.from_numpy(members).to(points.device)
        inputs = {"points": points[None, index], "surface": [surface], "locate_points": True}
        with task.autocast():
            tokens = task.tokenizer(inputs)
            features = task.neck(task.backbone(tokens), tokens)
        del tokens
        yield index[:count], features[0, :count]
        del features  # Before the next tile's are made.
