"""A label and a confidence for every point, from frozen features. `fit --task` makes these."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from mmengine.structures import BaseDataElement
from torch import Tensor

from mv3dmae.fileio.labels import UNLABELLED
from mv3dmae.ops.discs import nearest
from mv3dmae.registry import MODELS
from mv3dmae.structures import Picture, Prepared, ShapeSample
from mv3dmae.structures.surface import Surface

from ..heads import PartHead
from ..interfaces import Inputs
from ..point_features import each_input, features_by_tile, whole_input_spec
from .base import Record
from .carrying import carry_back
from .scene_segmentor import scene_picture
from .segmentor import Segmentor

SMOOTHING_NEIGHBOURS = 8
# Each stands once in memory, however many millions of points a list gives it to.
PERCENTS = np.array([round(percent / 100, 2) for percent in range(101)], object)


@MODELS.register_module()
class PointLabeller(Segmentor):
    """Labels a whole object, or a scan of any size, with a `PointFeatures` neck.

    Args:
        smoothing: How many times each point's probabilities are averaged with its neighbours'.
        **segmentor: As for `Segmentor`.
    """

    head: PartHead

    def __init__(self, *, smoothing: int = 2, **segmentor: Any) -> None:
        super().__init__(**segmentor)
        self.smoothing, self.input_spec = smoothing, whole_input_spec(self)

    def probabilities(
        self, points: Tensor, surface: Surface | None, category: int | None
    ) -> Tensor:
        """Score the labels (N, C) of one input's points (N, 3 or 6)."""
        scores = torch.empty(len(points), len(self.head.part_categories))
        given = None if category is None else torch.tensor([category], device=points.device)
        for index, features in features_by_tile(self, points, surface):
            logits = self.head(features[None], points[None, index, :3], None)
            shares = self.head.within_category(logits, given)[0].softmax(1).cpu()
            near = torch.from_numpy(
                nearest(points[index, :3].cpu().numpy(), SMOOTHING_NEIGHBOURS)[1]
            )
            for _ in range(self.smoothing):
                shares = F.embedding_bag(near, shares, mode="mean")
            scores[index.cpu()] = shares
            del features
        return scores

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, (points, surface) in zip(samples, each_input(inputs), strict=True):
            sample.pred_score = self.probabilities(points, surface, sample.get("gt_label"))
            confidence, labels = sample.pred_score.max(1)
            sample.pred_pts_seg = BaseDataElement(pts_semantic_mask=labels, confidence=confidence)
        return samples

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        assert prepared.points is not None and prepared.valid is not None
        labels = torch.full((len(prepared.points),), UNLABELLED)
        confidence = torch.zeros(len(labels))
        for rows, scores in carry_back(sample.pop("pred_score"), prepared):
            confidence[rows], labels[rows] = scores.max(1)
        sample.points, sample.valid = map(torch.from_numpy, (prepared.points, prepared.valid))
        sample.pred_pts_seg = BaseDataElement(pts_semantic_mask=labels, confidence=confidence)

    def record(self, sample: ShapeSample) -> Record:
        percents = (100 * sample.pred_pts_seg.confidence).round_().byte().numpy()
        return super().record(sample) | {"confidence": PERCENTS[percents].tolist()}

    def report(self, record: Record, names: Sequence[str], score_threshold: float) -> Record:
        return super().report(record, names, score_threshold) | {"confidence": record["confidence"]}

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        if self.input_spec.kind == "scene":
            return scene_picture(sample)
        return super().picture(sample, classes, score_threshold)
