"""Spread CPU kernels that release the GIL over torch's share of the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import torch

# Less work than this many results is not worth waking a thread for.
MIN_SHARED = 4096


def run_sliced(kernel: Callable[[slice], None], count: int) -> None:
    """Call `kernel` on slices that together cover `range(count)`, in parallel; never nested."""
    workers = max(min(torch.get_num_threads(), count), 1)
    first, *rest = (slice(i * count // workers, (i + 1) * count // workers) for i in range(workers))
    others = [_pool(os.getpid()).submit(kernel, part) for part in rest]
    try:
        kernel(first)
    finally:
        wait(others)
    for other in others:
        other.result()


def run_in_shares(kernel: Callable[[int, int, int], None], clouds: int, results: int) -> None:
    """Call `kernel(cloud, share, shares)`. With fewer clouds than threads, each is shared out."""
    shares = -(-torch.get_num_threads() // clouds) if results > MIN_SHARED else 1

    def run(part: slice) -> None:
        for job in range(part.start, part.stop):
            kernel(*divmod(job, shares), shares)

    run_sliced(run, shares * clouds if results else 0)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Starting threads takes as long as a small search. A forked process needs its own."""
    return ThreadPoolExecutor(os.cpu_count())
