"""The checkpoint format: tensors and plain data, written whole or not at all."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import torch

from mv3dmae.errors import InputError, TrainingError, first_line
from mv3dmae.fileio.atomic import atomic_write
from mv3dmae.fileio.tensors import read_tensors

from .migration import from_format_1

FORMAT = "mv3dmae-checkpoint"
FORMAT_VERSION = 2
BEST_NAME, EPOCH_FILES, ITER_FILES = "best.pth", "epoch_{}.pth", "iter_{}.pth"
# Beside the checkpoints of a run that a hook ended before its last epoch.
STOPPED_EARLY = "stopped_early"
POINTER = "last_checkpoint"
# What every format holds. Format 2 adds `inputs`, and one that can be resumed has `training`.
FIELDS = {"state_dict": dict, "config": dict, "classes": list, "up_axis": str, "meta": dict}

Checkpoint = dict[str, Any]


def to_plain(value: Any) -> Any:
    """Reduce a config to built-in types; a class or function becomes its name."""
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if value is None or type(value) in (bool, int, float, str):
        return value
    return str(value) if isinstance(value, PurePath) else getattr(value, "__name__", str(value))


def write_checkpoint(path: Path, content: Checkpoint) -> None:
    """Stamp `content` with the format and save it atomically."""
    try:
        with atomic_write(path) as file:
            torch.save({**content, "format": FORMAT, "format_version": FORMAT_VERSION}, file)
    except (OSError, RuntimeError) as error:
        # torch reports a failed write as a RuntimeError raised while handling the OSError.
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        raise TrainingError(
            f"Cannot write {path} ({first_line(cause)}). Earlier checkpoints are intact."
        ) from error


def read_checkpoint(path: Path) -> Checkpoint:
    """Open a checkpoint of any format so far, without running anything in it."""
    content = read_tensors(path)
    if content.get("format") != FORMAT:
        raise InputError(f"{path}: not an mv3dmae checkpoint. 2D weights go in model.pretrained.")
    if content.get("format_version") not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path}: has format version {content.get('format_version')}, and this release reads "
            f"up to {FORMAT_VERSION}. Upgrade mv3dmae."
        )
    for field, kind in FIELDS.items():
        if not isinstance(content.get(field), kind):
            raise InputError(f"{path}: damaged, its '{field}' is missing or of the wrong type.")
    if not all(isinstance(value, torch.Tensor) for value in content["state_dict"].values()):
        raise InputError(f"{path}: damaged, its weights are not all tensors.")
    try:
        content = from_format_1(content) if content["format_version"] == 1 else content
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"{path}: damaged, its config is not a run's or a model's.") from error
    if not isinstance(content.get("inputs"), dict):
        raise InputError(f"{path}: damaged, its 'inputs' are missing.")
    return content


def publish_checkpoint(location: str | Path, out: Path) -> Path:
    """Copy a checkpoint without its optimiser state; `NAME.pth` becomes `NAME_DATE-HASH.pth`."""
    checkpoint = read_checkpoint(find_checkpoint(location))
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder) / "draft.pth"
        write_checkpoint(draft, {key: checkpoint[key] for key in (*FIELDS, "inputs")})
        with draft.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:8]
        name = f"{out.name.removesuffix('.pth')}_{time.strftime('%Y%m%d')}-{digest}.pth"
        return draft.replace(out.with_name(name))


def numbered_checkpoints(folder: Path, template: str) -> dict[int, Path]:
    """Find the files that a template such as `epoch_{}.pth` names, ordered by their numbers."""
    pattern = r"(\d+)".join(map(re.escape, re.split(r"\{.*?\}", template)))
    matches = (re.fullmatch(pattern, path.name) for path in folder.glob("*"))
    return dict(sorted((int(match[1]), folder / match[0]) for match in matches if match))


def last_checkpoint(work_dir: Path) -> Path | None:
    """Return a run's last save by epoch or by iteration, wherever its hook put it."""
    if epochs := numbered_checkpoints(work_dir, EPOCH_FILES):
        return epochs[max(epochs)]
    if not (work_dir / POINTER).is_file():
        return None
    named = Path(os.fsdecode((work_dir / POINTER).read_bytes().strip()))
    return next(filter(Path.is_file, (work_dir / named.name, named)), None)


def find_checkpoint(location: str | Path) -> Path:
    """Return a file as it is; for a work directory, its best checkpoint, else its last."""
    path = Path(location).expanduser()
    if path.is_file():
        return path
    if "://" in str(location):
        raise InputError(f"{location}: download it first, and name the file.")
    last = last_checkpoint(path)
    if (best := (last.parent if last else path) / BEST_NAME).is_file():
        return best
    if last is None:
        raise InputError(
            f"{path}: neither a checkpoint nor a work directory with a finished epoch."
        )
    return last


def checkpoint_stamp(location: str | Path | None) -> list[Any] | None:
    """Identify the weights now at `location`, so that a stored result can be seen to be stale."""
    if not location:
        return None
    path = find_checkpoint(location)
    return [str(path), path.stat().st_size, path.stat().st_mtime_ns]


def set_aside(path: Path, reason: str) -> str:
    """Rename a checkpoint so that nothing finds or overwrites it, and say so."""
    target = path.with_name(f"{path.name}.{reason}-{time.strftime('%Y%m%d_%H%M%S')}")
    return f"{path.name} is kept as {path.rename(target).name}."
