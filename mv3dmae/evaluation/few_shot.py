"""Few-shot episodes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mv3dmae.datasets.splits import Shape
from mv3dmae.errors import InputError

QUERIES_PER_CLASS = 20


class Episode(NamedTuple):
    """Names of the support shapes and of the queries, and the published fold if it is one."""

    support: list[str]
    queries: list[str]
    fold: str | None = None


def draw_episodes(
    train: Sequence[Shape],
    test: Sequence[Shape],
    *,
    ways: int,
    shots: int,
    count: int,
    seed: int,
    queries: int = QUERIES_PER_CLASS,
) -> list[Episode]:
    """Draw episodes of `ways` classes, with `shots` training and `queries` test shapes of each.

    Classes with too few shapes are never drawn. Asking for more episodes keeps the first ones.
    """
    supports, pools = _names_by_class(train), _names_by_class(test)
    usable = [c for c in sorted(supports) if len(supports[c]) >= shots and len(pools[c]) >= queries]
    if len(usable) < ways:
        raise InputError(
            f"{ways}-way episodes need {ways} classes with {shots} training and {queries} test "
            f"shapes; the data has {len(usable)}."
        )
    episodes = []
    for index in range(count):
        rng = np.random.default_rng((seed, ways, shots, index))
        classes = rng.choice(usable, ways, replace=False)
        support, asked = (
            [str(name) for c in classes for name in rng.choice(names[c], size, replace=False)]
            for names, size in ((supports, shots), (pools, queries))
        )
        episodes.append(Episode(support, asked))
    return episodes


def _names_by_class(shapes: Sequence[Shape]) -> dict[int, list[str]]:
    names = defaultdict(list)
    for shape in shapes:
        names[shape.label].append(shape.name)
    return names
