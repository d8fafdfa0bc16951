"""Collecting a scan that is decoded a chunk at a time."""

from collections.abc import Iterable

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_points

CHUNK_POINTS = 1_000_000
SAMPLE_POINTS = 2_000_000


def collect(chunks: Iterable[Geometry], count: int, request: Request) -> Geometry:
    """Join the `count` points of all chunks, or a sample that does not depend on their sizes."""
    check_points(count)
    chosen = None
    if request.sample and count > SAMPLE_POINTS:
        # One at random from each run: a fixed step could keep only some of a scanner's beams.
        edges = np.arange(SAMPLE_POINTS + 1) * count // SAMPLE_POINTS
        chosen = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    rows = np.empty((count if chosen is None else len(chosen), 6 if request.extra else 3))
    labels, start = [], 0
    for chunk in chunks:
        stop = start + len(chunk.rows)
        if chosen is None:
            rows[start:stop] = chunk.rows
            labels += [] if chunk.labels is None else [np.array(chunk.labels)]
        else:
            first, last = chosen.searchsorted([start, stop])
            rows[first:last] = chunk.rows[chosen[first:last] - start]
        start = stop
    if start < count:
        raise InputError(f"truncated: found {start} of {count} points")
    return Geometry(
        rows, labels=np.concatenate(labels) if labels else None, thinned=chosen is not None
    )
