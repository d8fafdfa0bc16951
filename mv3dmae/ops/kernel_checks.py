"""Triton's searches, each held against torch's own operations on its first batch.

The kernels have passed only in Triton's interpreter, and a wrong index would spoil a run in
silence. The two may break ties and round differently, so the checks compare distances.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from mv3dmae.errors import TrainingError

from .distances import first_within, gather_points, squared_distances

# Of a squared distance: a kernel may fuse the multiplications and additions that torch does apart.
TOLERANCE = 1e-5
passed: set[tuple[object, ...]] = set()

Search = Callable[..., Tensor]


def checked_by(agrees: Callable[..., bool]) -> Callable[[Search], Search]:
    """Stop unless `agrees(index, *arguments)`, once for each k and each power of two of points."""

    def decorate(search: Search) -> Search:
        @wraps(search)
        def run(*arguments: Any) -> Tensor:
            index = search(*arguments)
            sizes = [a.shape[1].bit_length() if isinstance(a, Tensor) else a for a in arguments]
            case = (search.__name__, *sizes)
            if case not in passed and index.numel():
                if not agrees(index, *arguments):
                    report_mismatch(search.__name__)
                passed.add(case)
            return index

        return run

    return decorate


def report_mismatch(kernel: str) -> None:
    raise TrainingError(
        f"The Triton kernel {kernel} disagrees with torch on this GPU. Please report it, and set "
        "MV3DMAE_TRITON=0 to use torch's own operations."
    )


def are_nearest(index: Tensor, queries: Tensor, points: Tensor, k: int) -> bool:
    """Say whether `index` (B, M, k) lists different points, at the `k` least distances."""
    if not _are_distinct(index, points.shape[1]):
        return False
    found = (queries[:, :, None] - gather_points(points, index)).square().sum(-1)
    least = [chunk.topk(k, largest=False).values for chunk in squared_distances(queries, points)]
    return torch.allclose(found, torch.cat(least, dim=1), rtol=TOLERANCE, atol=0)


def are_farthest(index: Tensor, points: Tensor, k: int) -> bool:
    """Say whether each point of `index` (B, k) is as far from those before it as any can be."""
    if not _are_distinct(index, points.shape[1]) or index[:, 0].any():
        return False
    nearest = torch.full_like(points[:, None, :, 0], torch.inf)
    start = 1
    for chunk in squared_distances(gather_points(points, index[:, :-1]), points) if k > 1 else ():
        gaps = torch.minimum(chunk.cummin(1).values, nearest)  # (B, steps, N), after each step.
        chosen = index[:, start : start + gaps.shape[1], None]
        if not torch.allclose(gaps.gather(2, chosen)[..., 0], gaps.amax(2), TOLERANCE, atol=0):
            return False
        nearest = gaps[:, -1:]
        start += gaps.shape[1]
    return True


def are_first_in_ball(index: Tensor, queries: Tensor, points: Tensor, limit: float, k: int) -> bool:
    """Say whether `index` (B, M, k) is right for every ball that has no point on its rim."""
    inner, outer = (
        first_within(queries, points, limit * (1 + margin), k) for margin in (-TOLERANCE, TOLERANCE)
    )
    is_clear = (inner == outer).all(-1, keepdim=True)
    in_range = (index >= 0) & (index <= points.shape[1])
    return bool((in_range & ((index == inner) | ~is_clear)).all())


def _are_distinct(index: Tensor, count: int) -> bool:
    """Say whether each row of `index` names different points of a cloud of `count`."""
    in_range = ((index >= 0) & (index < count)).all()
    return bool(in_range and index.sort().values.diff().all())
