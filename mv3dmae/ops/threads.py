"""Spread CPU kernels that release the GIL over torch's share of the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch


def run_sliced(kernel: Callable[[slice], None], count: int) -> None:
    """Call `kernel` on slices that together cover `range(count)`, in parallel."""
    workers = min(torch.get_num_threads(), count)
    if workers <= 1:
        kernel(slice(0, count))
        return
    slices = [slice(i * count // workers, (i + 1) * count // workers) for i in range(workers)]
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(kernel, slices))
