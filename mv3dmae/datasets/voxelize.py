"""Converting a folder of meshes or clouds to binvox files."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed
from tqdm import tqdm

from mv3dmae.errors import InputError
from mv3dmae.fileio import POINT_SUFFIXES, read_shape
from mv3dmae.fileio.atomic import write_json
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.cache import MIN_PARALLEL_FILES, stamp_of
from mv3dmae.fileio.folders import one_file_per_shape, shapes_below
from mv3dmae.fileio.voxels import VOXEL_SUFFIX, bounding_cube, voxelize, write_voxels
from mv3dmae.structures.geometry import UpAxis, to_z_up
from mv3dmae.structures.left_out import kept_rows

from .cleaning import clean_shape

logger = logging.getLogger(__name__)

# Enough that a cell which the surface crosses almost surely gets a point.
MESH_POINTS_PER_CELL_FACE = 100
MAX_SIZE = 256
RECORD, JOURNAL = ".voxelize.json", ".voxelize.jsonl"


class Voxelized(NamedTuple):
    """How many grids were written and kept, and why the other files failed."""

    written: int
    kept: int
    failures: list[str]


def voxelize_folder(
    source: Path,
    target: Path,
    *,
    size: int = 30,
    solid: bool = False,
    up: UpAxis | None = None,
    clean: bool = True,
) -> Voxelized:
    """Write a z-up grid for each new or changed file below `source`, keeping the sub-folders.

    A grid that something else wrote or edited is kept. With `clean`, scans are cleaned as for
    inference.
    """
    if size > MAX_SIZE:
        raise InputError(f"--size is at most {MAX_SIZE}, not {size}.")
    files = one_file_per_shape(shapes_below(source, POINT_SUFFIXES)) if source.is_dir() else []
    if not files or files == [source]:
        raise InputError(f"{source}: not a folder with meshes or clouds.")
    settings, record = {"size": size, "solid": solid, "up": up}, target / RECORD
    settings |= {} if clean else {"clean": False}
    if record.exists() and (before := json.loads(record.read_bytes())) != settings:
        raise InputError(f"{target} holds grids made with {before}; choose another folder.")
    write_json(record, settings)

    journal = _Journal(target)
    grids = {file: (target / file.relative_to(source)).with_suffix(VOXEL_SUFFIX) for file in files}
    stamps = {file: stamp_of(file) for file in files}  # Before reading: an edit meanwhile counts.
    for file, grid in grids.items():
        # Now, so that a file which has become unreadable leaves no grid of its former shape.
        if stamps[file] and journal.is_stale(grid, stamps[file]):
            grid.unlink()
    due = [file for file in files if not (stamps[file] and os.path.lexists(grids[file]))]
    _log_doubtful(grids, stamps, journal)

    jobs = [delayed(_convert)(file, grids[file], size, solid, up, clean) for file in due]
    pool = Parallel(-1 if len(jobs) >= MIN_PARALLEL_FILES else 1, return_as="generator")
    failures = []
    for file, failure in zip(due, tqdm(pool(jobs), "Voxelizing", len(jobs), delay=1), strict=True):
        if failure:
            failures.append(failure)
        else:
            journal.add(grids[file], stamps[file])
    return Voxelized(len(due) - len(failures), len(files) - len(due), failures)


class _Journal:
    """Each grid that was written: its source's stamp and its own hash. A kill loses one line."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / JOURNAL
        self.grids: dict[Path, tuple[str, str]] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError):
                name, stamp, content = json.loads(line)
                self.grids[folder / name] = stamp, content

    def add(self, grid: Path, stamp: str) -> None:
        with self.path.open("a") as file:
            file.write("\n" + json.dumps([str(grid.relative_to(self.folder)), stamp, _hash(grid)]))

    def is_stale(self, grid: Path, stamp: str) -> bool:
        """Say whether `grid` is as it was written, from a file that has since changed."""
        if grid not in self.grids or not grid.is_file():
            return False
        earlier_stamp, content = self.grids[grid]
        return earlier_stamp != stamp and content == _hash(grid)


def _hash(grid: Path) -> str:
    return hashlib.sha256(grid.read_bytes()).hexdigest()


def _log_doubtful(grids: dict[Path, Path], stamps: dict[Path, str], journal: _Journal) -> None:
    """Name the grids that may be stale, but may also be the only copy of something."""
    older = []
    for file, grid in grids.items():
        is_current = grid in journal.grids and journal.grids[grid][0] == stamps[file]
        with suppress(OSError):
            if not is_current and grid.stat().st_mtime < file.stat().st_mtime:
                older.append(grid)
    orphans = [grid for grid in journal.grids.keys() - set(grids.values()) if grid.exists()]
    for kept, cause in (
        (older, "that are older than their file but not known to be this command's"),
        (orphans, "whose file has gone"),
    ):
        if kept:
            logger.warning("Keeping %d grids %s, as %s.", len(kept), cause, min(kept))


def _convert(
    source: Path, target: Path, size: int, solid: bool, up: UpAxis | None, clean: bool
) -> str | None:
    """Write one grid, and return the cause if that fails."""
    up = Axes().of(source, up)
    try:
        shape = read_shape(source, mesh_points=MESH_POINTS_PER_CELL_FACE * size**2)
        kept = kept_rows(clean_shape(shape, up, source, clean=clean), source)
    except InputError as error:
        return str(error)
    points = to_z_up(shape.rows[kept], up)
    write_voxels(voxelize(points, size, solid=solid), target, *bounding_cube(points))
    return None
