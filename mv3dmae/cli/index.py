"""Make a folder of shapes searchable, or bring its index up to date."""

import argparse
from pathlib import Path

from .own_files import (
    add_encoder_arguments,
    is_one_of_several,
    listing_failures,
    on_all_ranks,
    read_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="INDEX", help="a new folder")
    parser.add_argument("--prune", action="store_true", help="forget every file that is missing")
    add_encoder_arguments(parser, "any")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.fileio.folders import require_shapes

    folder = args.folder.expanduser().resolve()
    files = require_shapes(folder, quiet=True)  # A mistyped folder leaves no empty index behind.
    if _says_up_to_date(args, folder, files):
        return
    from mv3dmae.apis import ShapeIndex

    options = {"model": args.model, "pose": args.pose, "up": args.up, "precision": args.precision}
    with listing_failures() as failures, on_all_ranks() as is_first:
        index = ShapeIndex.create(args.out, units=args.units, **options)
        changes = index.update(
            args.folder, up=args.up, prune=args.prune, failures=failures, **read_options(args)
        )
        if is_first:
            axes = f"{args.up} up" if args.up else str(index.axes)
            _print_changes(args.out, changes, index.store.about, axes)


def _says_up_to_date(args: argparse.Namespace, folder: Path, files: list[Path]) -> bool:
    """Report an index that needs no change without importing torch, which takes seconds."""
    from mv3dmae.fileio.index_changes import Changes, axes_if_current
    from mv3dmae.fileio.vector_store import TABLE, VectorStore

    table = args.out.expanduser() / TABLE
    asks_more = args.model or args.units or args.columns or args.prune or not args.clean
    if asks_more or is_one_of_several() or not table.is_file():
        return False
    store = VectorStore(table)
    axes = axes_if_current(store, folder, files)
    if not axes or args.pose not in (None, store.about["pose"]) or (args.up and axes != {args.up}):
        return False
    _print_changes(
        args.out, Changes(0, len(files), 0), store.about, f"{' and '.join(sorted(axes))} up"
    )
    return True


def _print_changes(
    out: Path, changes: tuple[int, int, int], about: dict[str, str], axes: str
) -> None:
    counts = "{} embedded, {} unchanged, {} removed".format(*changes)
    print(f"{out}: {counts}. Model {about['model']}, pose {about['pose']}, {axes}.")
