"""A feature for every point."""

from collections.abc import Sequence
from typing import Any

import torch

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS
from mv3dmae.structures import Prepared, ShapeSample

from ..interfaces import Inputs
from ..point_features import each_input, features_by_tile, whole_input_spec
from .base import Record
from .carrying import carry_back
from .encoder_task import EncoderTask

# 4 GB in float32.
MAX_NUMBERS = 2**30


@MODELS.register_module()
class PointEmbedder(EncoderTask):
    """An encoder whose neck gives a vector for each point of an object or of a scan."""

    labels_points = True

    def __init__(self, **encoder: Any) -> None:
        super().__init__(**encoder)
        self.input_spec = whole_input_spec(self)

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, (points, surface) in zip(samples, each_input(inputs), strict=True):
            self._check_size(len(points), sample)
            sample.feature = torch.empty(len(points), self.neck.out_dims)
            for index, features in features_by_tile(self, points, surface):
                sample.feature[index.cpu()] = features.cpu()
        return samples

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        """Give each of the input's own points a feature; zeros to those that are not valid."""
        assert prepared.points is not None and prepared.valid is not None
        self._check_size(len(prepared.points), sample)
        features = torch.zeros(len(prepared.points), self.neck.out_dims)
        for rows, carried in carry_back(sample.feature, prepared):
            features[rows] = carried
        sample.points, sample.valid = map(torch.from_numpy, (prepared.points, prepared.valid))
        sample.feature = features

    def _check_size(self, count: int, sample: ShapeSample) -> None:
        if count > (most := MAX_NUMBERS // self.neck.out_dims):
            name = sample.get("path") or "The input"
            raise InputError(f"{name}: features are given for up to {most:,} points; thin it.")

    def record(self, sample: ShapeSample) -> Record:
        return {"points": len(sample.feature), "length": self.neck.out_dims}
