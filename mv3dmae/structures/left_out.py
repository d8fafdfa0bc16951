"""Why a point of a scan does not reach the model, and how many did not."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

logger = logging.getLogger(__name__)

# Points by the lower-case name of their `Cause`; causes that did not occur are absent.
LeftOut = dict[str, int]
MAX_NAMED_INPUTS = 10


class Cause(IntEnum):
    """What became of a point. Up to `CROWDED`, it is a true point of the object or room."""

    KEPT = 0
    CROWDED = 1
    NOT_FINITE = 2
    ZEROS = 3
    STRAYS = 4
    GROUND = 5


WORDS = {
    "crowded": "from dense parts",
    "not_finite": "not finite",
    "zeros": "at 0 0 0",
    "strays": "stray",
    "ground": "on the ground",
}


def count_causes(causes: np.ndarray) -> LeftOut:
    """Count the points that are left out, given each one's `Cause` (N,)."""
    counts = {cause: np.count_nonzero(causes == cause) for cause in Cause if cause != Cause.KEPT}
    return {cause.name.lower(): int(count) for cause, count in counts.items() if count}


def kept_rows(causes: np.ndarray, source: object) -> np.ndarray:
    """Mark (N,) the points whose `Cause` is `KEPT`, and log why `source` lost the others."""
    log_left_out([(source, count_causes(causes))])
    return causes == Cause.KEPT


def log_left_out(inputs: Sequence[tuple[object, Mapping[str, int]]]) -> None:
    """Log what the first few of some named inputs lost, and the total if there are more."""
    # Reading a file has already told of points that are not finite.
    inputs = [(name, counts) for name, counts in inputs if counts.keys() - {"not_finite"}]
    for name, counts in inputs[:MAX_NAMED_INPUTS]:
        logger.warning("%s: left out %s.", name, _in_words(counts))
    if len(inputs) > MAX_NAMED_INPUTS:
        total = sum((Counter(counts) for _, counts in inputs), Counter[str]())
        logger.warning("In all, %d inputs lost %s.", len(inputs), _in_words(total))


def _in_words(counts: Mapping[str, int]) -> str:
    total = sum(counts.values())
    causes = ", ".join(f"{count} {WORDS[cause]}" for cause, count in counts.items())
    return f"{total} {'point' if total == 1 else 'points'} ({causes})"
