"""A label for every point of a room."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from mmengine.structures import BaseDataElement
from torch import Tensor
from tqdm import tqdm

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import InputSpec, Layer, Picture, ShapeSample
from mv3dmae.structures.picture import Panel

from ..data_preprocessor import to_device, unpadded
from ..heads.part_head import IGNORED_LABEL
from ..interfaces import Inputs
from ..room_blocks import cover_room
from .base import valid_points
from .segmentor import Segmentor, point_labels

MAX_PICTURED_POINTS = 2_000_000


@MODELS.register_module()
class SceneSegmentor(Segmentor):
    """Trains on columns of a room, and predicts whole rooms by averaging overlapping ones.

    A room is (N, 3) or, with colours from 0 to 1, (N, 6): z up and in metres. A block's channels
    are x and y from its centre, z from the floor, any colour, and the place in the room from 0 to
    1, as mmdet3d's `IndoorPatchPointSample` gives them.

    Args:
        block_size, num_points: Side of a column in metres and its points, as in training.
        overlap: Columns start every `block_size / overlap`.
        batch_size: Blocks predicted at once.
        **segmentor: As for `Segmentor`; its head has one category, whose parts are the classes.
    """

    def __init__(
        self,
        *,
        block_size: float = 1.0,
        num_points: Count = 4096,
        overlap: Count = 2,
        batch_size: Count = 8,
        **segmentor: Any,
    ) -> None:
        super().__init__(**segmentor)
        self.block_size, self.num_points = block_size, num_points
        self.overlap, self.batch_size = overlap, batch_size
        self.block_channels = self.tokenizer.input_spec.channels
        self.input_spec = InputSpec.of_scenes(self.block_channels - 3)

    def run_example(self, num_points: int) -> None:
        self(torch.rand(1, self.num_points, self.block_channels))

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        logits = self.tensor(inputs)
        labels = torch.stack([sample.gt_pts_seg.pts_semantic_mask for sample in samples])
        labels = labels.where(labels < logits.shape[-1], IGNORED_LABEL)
        return {"loss_seg": self.head.loss(logits, to_device(labels, logits.device))}

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, room in zip(samples, unpadded(inputs), strict=True):
            # mmdet3d's samples insist on their own type of holder.
            holder = type(sample.get("gt_pts_seg", BaseDataElement()))
            sample.pred_pts_seg = holder(pts_semantic_mask=self.score_room(room).argmax(1).cpu())
        return samples

    def score_room(self, room: Tensor) -> Tensor:
        """Sum each point's class probabilities over its blocks, giving (N, classes)."""
        if room.shape[1] != (width := self.input_spec.channels):
            raise InputError(f"The model takes rooms (N, {width}), not {room.shape}.")
        points = room[:, :3] - room[:, :3].amin(0)
        extent = points.amax(0).clamp_min(1e-6)
        floor = points[:, :2].cpu().numpy()
        blocks = cover_room(floor, self.block_size, self.overlap, self.num_points)
        blocks = iter(tqdm(blocks, "Room", unit=" blocks", delay=10, leave=False, mininterval=2))
        scores = room.new_zeros(0)
        while batch := list(islice(blocks, self.batch_size)):
            centres, index = (
                torch.from_numpy(np.stack(column)).to(room.device)
                for column in zip(*batch, strict=True)
            )
            channels = torch.cat([points[index], room[index, 3:], points[index] / extent], dim=-1)
            channels[..., :2] -= centres[:, None]
            probabilities = self.tensor({"points": channels}).softmax(-1).flatten(0, 1)
            if not len(scores):
                scores = room.new_zeros(len(room), probabilities.shape[1])
            scores.index_add_(0, index.flatten(), probabilities)
        return scores

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        return scene_picture(sample)


def scene_picture(sample: ShapeSample) -> Picture:
    """Show a z-up scene with whatever labels it has."""
    kept = np.flatnonzero(valid_points(sample))
    kept = kept[:: -(-len(kept) // MAX_PICTURED_POINTS)]
    points = sample.points.cpu().numpy()[kept]
    labelled = point_labels(sample).items()
    panels: dict[str, Panel] = {title: Layer(points, labels[kept]) for title, labels in labelled}
    return Picture(sample.get("name", ""), panels or {"points": Layer(points)})
