"""A label and a confidence for every point, from frozen features. `fit --task` makes these."""

from collections.abc import Iterable, Iterator, Sequence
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
# Points that the head takes at once.
RUN = 16_384
# Each stands once in memory, however many millions of points a list gives it to.
PERCENTS = np.array([round(percent / 100, 2) for percent in range(101)], object)


@MODELS.register_module()
class PointLabeller(Segmentor):
    """Labels a whole object, or a scan of any size, with a `PointFeatures` neck.

    Args:
        smoothing: How many times each point's probabilities are averaged with its neighbours'.
        least_shares: For each label, the share of an object below which it is taken for a speck,
            whose points get their next best label.
        **segmentor: As for `Segmentor`.
    """

    head: PartHead

    def __init__(
        self, *, smoothing: int = 1, least_shares: Sequence[float] = (), **segmentor: Any
    ) -> None:
        super().__init__(**segmentor)
        self.smoothing, self.input_spec = smoothing, whole_input_spec(self)
        self.least_shares = torch.tensor(least_shares)

    def score_tiles(
        self, points: Tensor, surface: Surface | None, category: int | None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the indices (n,) and probabilities (n, C) of runs of one input's points."""
        given = None if category is None else torch.tensor([category], device=points.device)
        for index, features in features_by_tile(self, points, surface):
            runs = zip(features.split(RUN), points[index, :3].split(RUN), strict=True)
            logits = torch.cat(
                [self.head(f[None], places[None], None) for f, places in runs], dim=1
            )
            del features, runs
            scores = self.head.within_category(logits, given)[0].softmax(1).cpu()
            near = nearest(points[index, :3].cpu().numpy(), SMOOTHING_NEIGHBOURS)[1]
            for _ in range(self.smoothing):
                scores = F.embedding_bag(torch.from_numpy(near), scores, mode="mean")
            yield index.cpu(), self._without_specks(scores) if len(self.least_shares) else scores

    def _without_specks(self, scores: Tensor) -> Tensor:
        shares = torch.bincount(scores.argmax(1), minlength=scores.shape[1]) / len(scores)
        specks = (shares > 0) & (shares < self.least_shares.clamp_max(shares.max()))
        return F.normalize(scores.masked_fill(specks, 0), p=1, dim=1, eps=1e-30)

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, (points, surface) in zip(samples, each_input(inputs), strict=True):
            tiles = self.score_tiles(points, surface, sample.get("gt_label"))
            if self.input_spec.kind != "scene":  # One tile, whose scores `restore` will blend.
                tiles = iter([whole := next(tiles)])
                sample.pred_score = whole[1]
            sample.pred_pts_seg = _likeliest(tiles, len(points))
        return samples

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        assert prepared.points is not None and prepared.valid is not None
        sample.points, sample.valid = map(torch.from_numpy, (prepared.points, prepared.valid))
        if prepared.cells is None:
            blended = carry_back(sample.pop("pred_score"), prepared)
            sample.pred_pts_seg = _likeliest(blended, len(prepared.points))
            return
        result, cells, invalid = (
            sample.pred_pts_seg,
            torch.from_numpy(prepared.cells),
            ~sample.valid,
        )
        result.pts_semantic_mask = result.pts_semantic_mask[cells].masked_fill_(invalid, UNLABELLED)
        result.confidence = result.confidence[cells].masked_fill_(invalid, 0)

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


def _likeliest(runs: Iterable[tuple[Tensor, Tensor]], count: int) -> BaseDataElement:
    """Keep each point's best label from runs of indices (n,) and scores (n, C); else -1."""
    labels, confidence = torch.full((count,), UNLABELLED), torch.zeros(count)
    for index, scores in runs:
        confidence[index], labels[index] = scores.max(1)
    return BaseDataElement(pts_semantic_mask=labels, confidence=confidence)
