"""Make a folder of shapes searchable, or bring its index up to date."""

import argparse
from pathlib import Path

from .own_files import add_encoder_arguments, listing_failures, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="INDEX", help="a new folder")
    parser.add_argument("--prune", action="store_true", help="forget every file that is missing")
    add_encoder_arguments(parser, "any")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import ShapeIndex
    from mv3dmae.fileio.folders import require_shapes

    require_shapes(args.folder, quiet=True)  # A mistyped folder leaves no empty index behind.
    options = {"model": args.model, "pose": args.pose, "up": args.up, "precision": args.precision}
    index = ShapeIndex.create(args.out, units=args.units, **options)
    with listing_failures() as failures:
        changes = index.update(
            args.folder, up=args.up, prune=args.prune, failures=failures, **read_options(args)
        )
        axes = f"{args.up} up" if args.up else index.axes
        print(
            f"{args.out}: {changes.embedded} embedded, {changes.unchanged} unchanged, "
            f"{changes.removed} removed. Model {index.model_name}, pose {index.pose}, {axes}."
        )
