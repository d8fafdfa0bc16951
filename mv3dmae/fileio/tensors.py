"""Read torch files without running any code from them."""

import errno
import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch

from mv3dmae.errors import DamagedFileError, InputError


def read_tensors(path: Path) -> dict[str, Any]:
    """Load a dictionary of tensors and plain data onto the CPU."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        # A failing disk says nothing about the file. Seeking in a short one gives EINVAL.
        disk_failed = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
        if disk_failed or isinstance(error, MemoryError):
            raise
        if isinstance(error, pickle.UnpicklingError) and zipfile.is_zipfile(path):
            raise InputError(
                f"{path}: holds Python objects, which are not loaded because they can run code."
            ) from error
        raise DamagedFileError(
            f"{path}: is truncated, or is not a PyTorch file of plain tensors."
        ) from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: holds a {type(content).__name__}, not named weights.")
    return content
