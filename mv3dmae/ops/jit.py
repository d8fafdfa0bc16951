"""Compiling with numba, wherever the package is installed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from mv3dmae.cache_folder import cache_folder


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a kernel that releases the GIL, and keep its code on disk if any folder allows it.

    numba tries the package's folder and the user's home, and raises if both are read-only.
    """
    with_cache = numba.njit(nogil=True, cache=True, **options)
    with suppress(RuntimeError):
        return with_cache(function)
    settings = vars(numba.config)
    usual = settings["CACHE_DIR"]
    try:
        settings["CACHE_DIR"] = str(cache_folder() / "numba")
        return with_cache(function)
    except (RuntimeError, OSError):
        return numba.njit(nogil=True, **options)(function)
    finally:
        settings["CACHE_DIR"] = usual
