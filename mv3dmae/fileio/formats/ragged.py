"""Rows of numbers that differ in length, such as the corners of faces."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mv3dmae.errors import InputError

CHUNK_BYTES = 2**22
# How programs built with Microsoft's C library print what is not finite.
WINDOWS_NAN = r"(?i)[-+]?(1\.#(inf|ind|qnan|snan)\w*|nan\(\w+\))"


class Ragged(NamedTuple):
    """All `values` (V,), row after row, and the `sizes` (R,) of the rows."""

    values: np.ndarray
    sizes: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    def columns(self, first: int | np.ndarray, count: int, what: str) -> np.ndarray:
        """Return (R, count) values of each row, from its column `first`."""
        if (short := self.sizes < first + count).any():
            raise InputError(f"truncated: {what} {short.argmax() + 1} is incomplete")
        return self.values[(self.starts + first)[:, None] + np.arange(count)]


def spans(starts: np.ndarray, sizes: np.ndarray, step: int = 1) -> np.ndarray:
    """Join `start + step * arange(size)` for every row."""
    return np.repeat(starts - step * (sizes.cumsum() - sizes), sizes) + step * np.arange(
        sizes.sum()
    )


def parse_rows(rows: Sequence[bytes]) -> Ragged:
    sizes = np.fromiter(map(len, map(bytes.split, rows)), np.int64, len(rows))
    return Ragged(parse_numbers(b"\n".join(rows)), sizes)


def parse_numbers(text: bytes) -> np.ndarray:
    """Return every number of a text that holds nothing else, as float64."""
    stream, chunks = io.BytesIO(text), [np.empty(0)]
    while chunk := stream.read(CHUNK_BYTES) + stream.readline():
        if b"#" in chunk or b"(" in chunk:
            chunk = re.sub(WINDOWS_NAN.encode(), b"nan", chunk)
        try:
            chunks.append(np.array(chunk.split(), np.float64))
        except ValueError as error:
            word = str(error).partition(": ")[2].removeprefix("b")[:40]
            raise InputError(f"{word} is not a plain number like 1234.5") from None
    return np.concatenate(chunks)
