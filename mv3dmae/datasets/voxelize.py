"""Converting a folder of meshes or clouds to binvox files."""

import json
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed
from tqdm import tqdm

from mv3dmae.errors import InputError
from mv3dmae.fileio import POINT_SUFFIXES, read_points
from mv3dmae.fileio.atomic import write_json
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.cache import MIN_PARALLEL_FILES
from mv3dmae.fileio.folders import shape_files, subfolders_below
from mv3dmae.fileio.voxels import bounding_cube, voxelize, write_voxels
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis

# Enough that a cell which the surface crosses almost surely gets a point.
MESH_POINTS_PER_CELL_FACE = 100
MAX_SIZE = 256
RECORD = ".voxelize.json"


class Voxelized(NamedTuple):
    """How many grids were written and kept, and why the other files failed."""

    written: int
    kept: int
    failures: list[str]


def voxelize_folder(
    source: Path, target: Path, *, size: int = 30, solid: bool = False, up: UpAxis | None = None
) -> Voxelized:
    """Write a z-up grid for each file below `source` that has none, keeping the sub-folders."""
    if size > MAX_SIZE:
        raise InputError(f"--size is at most {MAX_SIZE}, not {size}.")
    folders = subfolders_below(source) if source.is_dir() else []
    files = [path for folder in folders for path in shape_files(folder, POINT_SUFFIXES)]
    if not files:
        raise InputError(f"{source}: not a folder with meshes or clouds.")
    settings, record = {"size": size, "solid": solid, "up": up}, target / RECORD
    if record.exists() and (before := json.loads(record.read_bytes())) != settings:
        raise InputError(f"{target} holds grids made with {before}; choose another folder.")
    write_json(record, settings)
    grids = {file: (target / file.relative_to(source)).with_suffix(".binvox") for file in files}
    due = [file for file in files if not grids[file].exists()]
    jobs = [delayed(_convert)(file, grids[file], size, solid, up) for file in due]
    pool = Parallel(-1 if len(jobs) >= MIN_PARALLEL_FILES else 1, return_as="generator")
    failures = list(filter(None, tqdm(pool(jobs), "Voxelizing", len(jobs), delay=1)))
    return Voxelized(len(due) - len(failures), len(files) - len(due), failures)


def _convert(source: Path, target: Path, size: int, solid: bool, up: UpAxis | None) -> str | None:
    """Write one grid, and return the cause if that fails."""
    try:
        points = read_points(source, mesh_points=MESH_POINTS_PER_CELL_FACE * size**2)
    except InputError as error:
        return str(error)
    points = points @ TO_Y_UP[Axes().of(source, up)] @ TO_Y_UP["z"].T
    write_voxels(voxelize(points, size, solid=solid), target, *bounding_cube(points))
    return None
