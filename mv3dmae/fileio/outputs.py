"""Write a result where the user asks, without replacing a file that something else made."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mv3dmae.errors import InputError

from .atomic import atomic_write

# Goes in a header: a PNG file's software, a PLY file's comment, an ONNX file's description.
SIGNATURE = "Written by mv3dmae"
HEADER_BYTES = 256

Recogniser = Callable[[Path], bool]


def read_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEADER_BYTES)


def is_signed(path: Path) -> bool:
    return SIGNATURE.encode() in read_header(path)


def check_replaceable(path: Path, is_own: Recogniser = is_signed) -> None:
    """Raise an `InputError` unless `path` is free, an empty file, or an earlier output."""
    if not os.path.lexists(path):
        return
    if not (path.is_file() and (path.stat().st_size == 0 or is_own(path))):
        raise InputError(f"{path} exists and is not this command's; move it, or write elsewhere.")


@contextmanager
def write_output(path: Path, is_own: Recogniser = is_signed) -> Iterator[BinaryIO]:
    """Write as `atomic_write` does, if `check_replaceable` allows it.

    The caller puts `SIGNATURE` near the file's start, or else gives another way to recognise it.
    """
    check_replaceable(path, is_own)
    with atomic_write(path) as file:
        yield file
