"""Letting one input fail while the others go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from mv3dmae.errors import InputError


@contextmanager
def collecting(failures: list[InputError] | None) -> Iterator[None]:
    """Add an input's error to `failures` and go on, or raise it if there is no such list."""
    try:
        yield
    except InputError as error:
        if failures is None:
            raise
        # A new error, since this one's traceback and causes hold all that was read of the file.
        failures.append(type(error)(*error.args))
