"""Parse slow text and mesh files once."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from .atomic import atomic_write
from .points import read_points

# Part of every entry's name: raise it when a reader's output changes.
CACHE_VERSION = 1
FAST_SUFFIXES = (".npy",)
# With fewer files than this, starting worker processes costs more than it saves.
MIN_PARALLEL_FILES = 200


def cache_folder() -> Path:
    """Return `$MV3DMAE_CACHE`, by default `~/.cache/mv3dmae`."""
    return Path(os.environ.get("MV3DMAE_CACHE") or Path.home() / ".cache" / "mv3dmae")


def quick_copies(sources: Sequence[Path], *, mesh_points: int) -> list[Path]:
    """Return, for each file, an `.npy` file with the same shape, parsing those that have none.

    A copy is used only while its source keeps its size and times. It is moved to the origin, so
    that float32 holds the detail of far-off coordinates.
    """
    copies = [
        source if source.suffix.lower() in FAST_SUFFIXES else _entry(source, mesh_points)
        for source in sources
    ]
    missing = [(a, b) for a, b in zip(sources, copies, strict=True) if a != b and not b.exists()]
    if missing:
        pool = Parallel(-1 if len(missing) >= MIN_PARALLEL_FILES else 1, return_as="generator")
        done = pool(delayed(_parse)(source, copy, mesh_points) for source, copy in missing)
        for _ in tqdm(done, "Parsing shapes (once)", len(missing), delay=1, mininterval=1):
            pass
    return copies


def _entry(source: Path, mesh_points: int) -> Path:
    status = source.stat()
    stamp = _digest(CACHE_VERSION, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    name = _digest(source.absolute(), mesh_points)
    return cache_folder() / "points" / name[:2] / f"{name}-{stamp}.npy"


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


def _parse(source: Path, copy: Path, mesh_points: int) -> None:
    if copy.exists():  # Another rank got there first.
        return
    points = read_points(source, mesh_points=mesh_points)
    with atomic_write(copy) as file:
        np.save(file, (points - points.mean(0)).astype(np.float32))
    for stale in copy.parent.glob(f"{copy.name.partition('-')[0]}-*.npy"):
        if stale != copy:
            stale.unlink(missing_ok=True)
