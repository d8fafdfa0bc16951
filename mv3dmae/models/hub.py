"""Finding a 2D model's files, on the Hugging Face Hub or on disk."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError

from mv3dmae.errors import InputError, first_line

WEIGHTS_FILE = "model.safetensors"


def is_hub_name(source: str) -> bool:
    path = Path(source).expanduser()
    looks_like_file = path.suffix in (".pth", ".pt", ".bin", ".safetensors")
    return not (path.exists() or looks_like_file) and bool(
        re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)
    )


def weights_file(source: str) -> Path:
    """Return a local file, or a folder's or a repository's `model.safetensors`."""
    if is_hub_name(source):
        return _fetch(source, WEIGHTS_FILE)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{source}: no such file, and not a Hub name like facebook/vit-mae-base.")
    return path / WEIGHTS_FILE if path.is_dir() else path


def model_file(source: str, name: str) -> Path:
    """Return a file that has to come with the weights."""
    if is_hub_name(source):
        return _fetch(source, name)
    if not (path := weights_file(source).with_name(name)).is_file():
        raise InputError(f"{source}: has no {name}.")
    return path


def read_settings(source: str, name: str) -> dict[str, Any] | None:
    """Read a JSON file that comes with the weights, or return None if there is none to be had."""
    local = Path(source).expanduser()
    if is_hub_name(source):
        path = _fetch_if_there(source, name)
    else:
        path = local.with_name(name) if local.name == WEIGHTS_FILE else local / name
    if path is None or not path.is_file():
        return None
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error}).") from error


@cache
def _fetch_if_there(repository: str, name: str) -> Path | None:
    try:
        return _fetch(repository, name)
    except InputError as error:
        if isinstance(error.__cause__, GatedRepoError):
            raise
        return None


def _fetch(repository: str, name: str) -> Path:
    """A file that has been downloaded is used as it is: that is quicker, and repeatable."""
    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name))
    except GatedRepoError as error:
        raise InputError(
            f"{repository} is gated. Accept its terms at https://huggingface.co/{repository}, and "
            "log in with `hf auth login` or set HF_TOKEN."
        ) from error
    except Exception as error:
        raise InputError(
            f"Cannot fetch {name} of '{repository}' from the Hugging Face Hub "
            f"({first_line(error)}). Without a network, set model.pretrained to a local copy; "
            "with a read-only home, set HF_HOME."
        ) from error
