"""Spread CPU kernels that release the GIL over torch's share of the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController


def run_sliced(kernel: Callable[[slice], None], count: int) -> None:
    """Call `kernel` on slices that together cover `range(count)`, in parallel."""
    workers = min(torch.get_num_threads(), count)
    if workers <= 1:
        kernel(slice(0, count))
        return
    slices = [slice(i * count // workers, (i + 1) * count // workers) for i in range(workers)]
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(kernel, slices))


def single_threaded_blas() -> AbstractContextManager[object]:
    """Keep the matrix products inside sliced kernels from each taking all the cores."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  Loads the library that numba's products call.

    return ThreadpoolController().select(user_api="blas")
