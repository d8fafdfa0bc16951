"""Spreading work on files over the cores."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

# With fewer jobs, starting the workers costs more than it saves.
MIN_PARALLEL_JOBS = 300


def in_parallel[Result](
    work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], title: str
) -> Iterator[Result]:
    """Yield `work(*job)` for each job, in order. Paths must be absolute."""
    # joblib replaces a worker that a large file has made grow, and loses no job.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    pool = Parallel(-1 if len(jobs) >= MIN_PARALLEL_JOBS else 1, return_as="generator")
    results = pool(delayed(work)(*job) for job in jobs)
    yield from tqdm(results, title, len(jobs), delay=2, mininterval=1, leave=False)
