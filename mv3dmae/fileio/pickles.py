"""Pickles of NumPy arrays, opened without running any code."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mv3dmae.errors import InputError, first_line

# All that a pickle of NumPy arrays refers to, in any NumPy version and protocol.
ARRAY_GLOBALS = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("_codecs", "encode"),
    *(
        (f"numpy.{core}.{module}", name)
        for core in ("core", "_core")
        for module, name in (
            ("multiarray", "_reconstruct"),
            ("multiarray", "scalar"),
            ("numeric", "_frombuffer"),
        )
    ),
}


class ArrayUnpickler(pickle.Unpickler):
    """Loads arrays and built-in containers, and nothing that could run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in ARRAY_GLOBALS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not an array")
        return super().find_class(module, name)


@contextmanager
def pickled_arrays(path: Path, kind: str) -> Iterator[Any]:
    """Give the file's content. An error in reading or unpacking it says that it is not `kind`."""
    try:
        with path.open("rb") as file:
            yield ArrayUnpickler(file).load()
    except (pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not {kind} ({first_line(error)}).") from error
