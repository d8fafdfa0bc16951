"""Errors that the command line reports in one line, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file, config or argument that the user gave cannot be used."""


class DamagedFileError(InputError):
    """A file is cut short or garbled, so trying it again cannot help."""


class OutOfMemoryError(InputError):
    """An input is too large for the memory that is free."""


class MissingDataError(InputError):
    """A data set is absent, or laid out in another way."""


class UnknownTypeError(InputError):
    """A config names a type that nothing has registered."""


class TrainingError(RuntimeError):
    """A run cannot go on; its checkpoints are intact."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """Return a sentence that names the valid choice nearest to `name`, or lists the choices."""
    choices = sorted(set(valid))
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Valid names: {', '.join(choices) or 'none'}."


def check_choice(setting: str, value: object, valid: Iterable[str]) -> None:
    """Raise `InputError` unless `value` is one of `valid`."""
    choices = list(valid)
    if value not in choices:
        raise InputError(f"Unknown {setting} '{value}'. {suggest(value, choices)}")


def check_suffix(out: str | Path, suffix: str) -> Path:
    """Return the path of a file to write, which must end in `suffix`."""
    if Path(out).suffix.lower() != suffix:
        raise InputError(f"{out}: the file to write must end in {suffix}.")
    return Path(out).expanduser()


@contextmanager
def refusing_too_large(source: object) -> Iterator[None]:
    """Blame `source` if memory runs out, so that it fails alone as any unusable input does."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch's allocators have no error class in common.
        signs = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise OutOfMemoryError(f"{source}: too large for the free memory; subsample it") from None


def first_line(error: BaseException) -> str:
    """Shorten a library's error to something that fits in a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
