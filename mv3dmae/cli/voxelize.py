"""Convert a folder of meshes or clouds to binvox files, keeping its sub-folders."""

import argparse
from pathlib import Path

from mv3dmae.errors import InputError

from .options import positive

# Enough that a cell which the surface crosses almost surely gets a point.
MESH_POINTS_PER_CELL_FACE = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path, help="binvox files already there are kept")
    parser.add_argument("--size", type=positive, default=30, help="cells a side, at most 256")
    parser.add_argument("--solid", action="store_true", help="also fill what the surface encloses")


def convert(source: Path, target: Path, size: int, solid: bool) -> str | None:
    """Convert one file, and return the cause if that fails."""
    from mv3dmae.fileio import read_points
    from mv3dmae.fileio.voxels import bounding_cube, read_voxels, voxelize, write_voxels

    try:
        if target.exists():
            kept = len(read_voxels(target))
            return None if kept == size else f"{target}: exists already, with a side of {kept}."
        points = read_points(source, mesh_points=MESH_POINTS_PER_CELL_FACE * size**2)
    except InputError as error:
        return str(error)
    write_voxels(voxelize(points, size, solid=solid), target, *bounding_cube(points))
    return None


def run(args: argparse.Namespace) -> None:
    from joblib import Parallel, delayed
    from tqdm import tqdm

    from mv3dmae.fileio import POINT_SUFFIXES
    from mv3dmae.fileio.cache import MIN_PARALLEL_FILES
    from mv3dmae.fileio.folders import shape_files, subfolders_below

    if args.size > 256:
        raise InputError(f"--size is at most 256, not {args.size}.")
    folders = subfolders_below(args.source) if args.source.is_dir() else []
    sources = [path for folder in folders for path in shape_files(folder, POINT_SUFFIXES)]
    if not sources:
        raise InputError(f"{args.source}: not a folder with meshes or clouds.")
    targets = ((args.target / s.relative_to(args.source)).with_suffix(".binvox") for s in sources)
    pool = Parallel(-1 if len(sources) >= MIN_PARALLEL_FILES else 1, return_as="generator")
    jobs = (
        delayed(convert)(*pair, args.size, args.solid)
        for pair in zip(sources, targets, strict=True)
    )
    failures = list(filter(None, tqdm(pool(jobs), "Voxelizing", len(sources), delay=1)))
    print(f"{len(sources) - len(failures)} grids in {args.target}")
    if failures:
        raise InputError("\n".join([f"{len(failures)} files failed:", *failures]))
