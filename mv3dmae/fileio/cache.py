"""Parse slow text and mesh files once."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from mv3dmae.cache_folder import cache_folder

from .atomic import atomic_write
from .folders import buffer_files
from .points import read_points

# Part of every entry's name: raise it when a parser's output changes.
CACHE_VERSION = 3
FAST_SUFFIXES = (".npy",)
# With fewer files than this, starting worker processes costs more than it saves.
MIN_PARALLEL_FILES = 200

Parser = Callable[..., np.ndarray]


def centred_points(path: Path, *, mesh_points: int) -> np.ndarray:
    """Read (N, 3) points at the origin, where float32 holds the detail of far-off coordinates."""
    points = read_points(path, mesh_points=mesh_points)
    return (points - points.mean(0)).astype(np.float32)


def quick_copies(
    sources: Sequence[Path], parser: Parser, *, parse_all: bool = False, **options: object
) -> list[Path]:
    """Return for each file the stored `parser(file, **options)`, as an `.npy` file.

    An `.npy` file stands for itself, unless `parse_all` is set. A stored copy is used only while
    its source keeps its size and times.
    """
    folder, recipe = cache_folder() / "points", (parser.__name__, options)
    as_they_are = () if parse_all else FAST_SUFFIXES
    copies = [
        source if source.suffix.lower() in as_they_are else _entry(folder, source, recipe)
        for source in sources
    ]
    missing = [(a, b) for a, b in zip(sources, copies, strict=True) if a != b and not b.exists()]
    if missing:
        if in_parallel := len(missing) >= MIN_PARALLEL_FILES:
            # joblib reuses its workers, whose working folder may be an earlier one.
            missing = [(source.absolute(), copy.absolute()) for source, copy in missing]
        pool = Parallel(-1 if in_parallel else 1, return_as="generator")
        done = pool(delayed(_store)(source, copy, parser, options) for source, copy in missing)
        for _ in tqdm(done, "Parsing shapes (once)", len(missing), delay=1, mininterval=1):
            pass
    return copies


def file_stamp(source: Path) -> str:
    """Return a word that changes whenever the file, or one that it draws on, may have changed."""
    statuses = [path.stat() for path in (source, *buffer_files(source))]
    return digest(CACHE_VERSION, [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses])


def stamp_of(source: Path) -> str:
    """Return `file_stamp`, or nothing for a file out of reach, whose reader will name the cause."""
    try:
        return file_stamp(source)
    except OSError:
        return ""


def _entry(folder: Path, source: Path, recipe: object) -> Path:
    name = digest(str(source.absolute()), recipe)
    return folder / name[:2] / f"{name}-{file_stamp(source)}.npy"


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


def _store(source: Path, copy: Path, parser: Parser, options: dict[str, object]) -> None:
    if copy.exists():  # Another rank got there first.
        return
    content = parser(source, **options)
    with atomic_write(copy) as file:
        np.save(file, content)
    for stale in copy.parent.glob(f"{copy.name.partition('-')[0]}-*.npy"):
        if stale != copy:
            stale.unlink(missing_ok=True)
