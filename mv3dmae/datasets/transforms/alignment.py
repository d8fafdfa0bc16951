"""Turning a squared-up shape the way that some examples of its kind lie."""

from collections.abc import Sequence

import numpy as np
import torch

from mv3dmae.errors import InputError
from mv3dmae.ops import chamfer_distance
from mv3dmae.ops.clouds import fit_box
from mv3dmae.registry import TRANSFORMS
from mv3dmae.structures.geometry import AXIS_TURNS

from .packing import Results, rotate

TEMPLATE_POINTS = 768
# Boxes are made this much alike, so that a longer car still has its bonnet in the same place.
STRETCH = 0.7


@TRANSFORMS.register_module()
class AlignTo:
    """Apply the quarter turns after which a shape best matches the templates of some category.

    It follows `Canonicalize`, which can settle the axes but not which end is the front.

    Args:
        templates: For each category, clouds (T, M, 3) that all lie alike.
        upright: Turn only about the up axis.
        rank: Take the match with this many better ones, which varies a training shape.
    """

    def __init__(
        self, *, templates: Sequence[Sequence[object]], upright: bool = False, rank: int = 0
    ) -> None:
        self.templates = [
            torch.tensor(np.array(clouds), dtype=torch.float32) for clouds in templates
        ]
        if not self.templates or any(t.ndim != 3 or t.shape[2] != 3 for t in self.templates):
            raise InputError("templates lists, for each category, clouds of one length.")
        self.templates = [fit_box(clouds, STRETCH) for clouds in self.templates]
        self.turns = AXIS_TURNS[AXIS_TURNS[:, 1, 1] == 1] if upright else AXIS_TURNS
        self.turns, self.rank = self.turns.astype(np.float32), rank % len(self.turns)

    def __call__(self, results: Results) -> Results:
        turned = torch.from_numpy(results["points"][:TEMPLATE_POINTS] @ self.turns).float()
        turned, misfits = fit_box(turned, STRETCH), []
        for clouds in self.templates:
            pairs = turned.repeat_interleave(len(clouds), 0), clouds.repeat(len(turned), 1, 1)
            misfits.append(chamfer_distance(*pairs).view(len(turned), -1).sqrt().mean(1))
        order = torch.stack(misfits).amin(0).argsort(stable=True)
        return rotate(results, self.turns[order[self.rank]])
