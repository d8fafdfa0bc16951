"""Convert a folder of meshes or clouds to binvox files, keeping its sub-folders."""

import argparse
from pathlib import Path

from mv3dmae.errors import InputError

from .options import positive
from .own_files import add_clean_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path, help="a grid is written again if its file has changed")
    parser.add_argument("--size", type=positive, default=30, help="cells a side, at most 256")
    parser.add_argument("--up", choices=("x", "y", "z"), help="of the files: z, or y for glTF")
    parser.add_argument("--solid", action="store_true", help="also fill what the surface encloses")
    add_clean_argument(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.datasets.voxelize import voxelize_folder
    from mv3dmae.fileio.axes import Axes

    done = voxelize_folder(
        args.source, args.target, size=args.size, solid=args.solid, up=args.up, clean=args.clean
    )
    print(
        f"{done.written} z-up grids written to {args.target} and {done.kept} kept. Files were "
        f"read as {f'{args.up} up' if args.up else Axes()}."
    )
    if done.failures:
        raise InputError("\n".join([f"{len(done.failures)} files failed:", *done.failures]))
