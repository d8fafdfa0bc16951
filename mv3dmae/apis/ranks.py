"""Sharing out files among the ranks of a torchrun job."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import torch.distributed as dist
from mmengine.dist import get_dist_info

from mv3dmae.datasets.transforms.loading import Source
from mv3dmae.errors import InputError
from mv3dmae.structures import ShapeSample

from .inferencer import Inferencer

# Each rank does this many files between two gatherings.
FILES_PER_ROUND = 64


def features_by_ranks(
    encoder: Inferencer,
    sources: Sequence[Source],
    failures: list[InputError] | None,
    **options: Any,
) -> Iterator[ShapeSample]:
    """Stream the features of rank 0's files to rank 0, in order. Every rank must call this."""
    rank, ranks = get_dist_info()
    if ranks == 1:
        yield from map(_feature_only, encoder.stream(sources, failures=failures, **options))
        return
    dist.broadcast_object_list(agreed := [list(sources)])
    for start in range(0, len(agreed[0]), FILES_PER_ROUND * ranks):
        files = agreed[0][start : start + FILES_PER_ROUND * ranks]
        errors: list[InputError] = []
        stream = encoder.stream(files[rank::ranks], failures=errors, **options)
        samples = list(map(_feature_only, stream))
        for sample in samples:
            sample.set_metainfo({"sample_idx": start + rank + ranks * sample.sample_idx})
        if failures is None:  # Every rank raises, or the others would wait for this one.
            firsts: list[Any] = [None] * ranks
            dist.all_gather_object(firsts, errors[0] if errors else None)
            if error := next(filter(None, firsts), None):
                raise error
        gathered: list[Any] = [None] * ranks
        dist.gather_object((samples, errors), None if rank else gathered)
        if rank == 0:
            found, failed = (list(chain(*parts)) for parts in zip(*gathered, strict=True))
            if failures is not None:
                failures += failed
            yield from sorted(found, key=lambda sample: sample.sample_idx)


def _feature_only(sample: ShapeSample) -> ShapeSample:
    """Copy a result without its points or the rest of its batch. Points' features are halved."""
    feature = sample.feature.half() if sample.feature.ndim > 1 else sample.feature.float()
    return ShapeSample(metainfo=sample.metainfo, feature=feature.clone())
