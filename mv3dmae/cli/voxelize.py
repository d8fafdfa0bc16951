"""Convert a folder of meshes or clouds to binvox files, keeping its sub-folders."""

import argparse
import json
from pathlib import Path

from mv3dmae.errors import InputError

from .options import positive

# Enough that a cell which the surface crosses almost surely gets a point.
MESH_POINTS_PER_CELL_FACE = 100
RECORD = ".voxelize.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path, help="binvox files already there are kept")
    parser.add_argument("--size", type=positive, default=30, help="cells a side, at most 256")
    parser.add_argument("--up", choices=("x", "y", "z"), help="of the files: z, or y for glTF")
    parser.add_argument("--solid", action="store_true", help="also fill what the surface encloses")


def convert(source: Path, target: Path, size: int, solid: bool, up: str | None) -> str | None:
    """Write one z-up grid, and return the cause if that fails."""
    from mv3dmae.fileio import GLTF_SUFFIXES, read_points
    from mv3dmae.fileio.voxels import bounding_cube, voxelize, write_voxels
    from mv3dmae.structures.geometry import TO_Y_UP

    try:
        points = read_points(source, mesh_points=MESH_POINTS_PER_CELL_FACE * size**2)
    except InputError as error:
        return str(error)
    up = up or ("y" if source.suffix.lower() in GLTF_SUFFIXES else "z")
    points = points @ TO_Y_UP[up] @ TO_Y_UP["z"].T
    write_voxels(voxelize(points, size, solid=solid), target, *bounding_cube(points))
    return None


def run(args: argparse.Namespace) -> None:
    from joblib import Parallel, delayed
    from tqdm import tqdm

    from mv3dmae.fileio import POINT_SUFFIXES
    from mv3dmae.fileio.atomic import write_json
    from mv3dmae.fileio.cache import MIN_PARALLEL_FILES
    from mv3dmae.fileio.folders import shape_files, subfolders_below

    if args.size > 256:
        raise InputError(f"--size is at most 256, not {args.size}.")
    folders = subfolders_below(args.source) if args.source.is_dir() else []
    sources = [path for folder in folders for path in shape_files(folder, POINT_SUFFIXES)]
    if not sources:
        raise InputError(f"{args.source}: not a folder with meshes or clouds.")
    settings, record = {"size": args.size, "solid": args.solid, "up": args.up}, args.target / RECORD
    if record.exists() and (before := json.loads(record.read_bytes())) != settings:
        raise InputError(f"{args.target} holds grids made with {before}; choose another folder.")
    write_json(record, settings)
    pairs = [
        (s, (args.target / s.relative_to(args.source)).with_suffix(".binvox")) for s in sources
    ]
    jobs = [delayed(convert)(*pair, **settings) for pair in pairs if not pair[1].exists()]
    pool = Parallel(-1 if len(jobs) >= MIN_PARALLEL_FILES else 1, return_as="generator")
    failures = list(filter(None, tqdm(pool(jobs), "Voxelizing", len(jobs), delay=1)))
    print(
        f"{len(jobs) - len(failures)} z-up grids written to {args.target} and "
        f"{len(pairs) - len(jobs)} kept. Files were read as {args.up or 'z (glTF: y)'} up."
    )
    if failures:
        raise InputError("\n".join([f"{len(failures)} files failed:", *failures]))
