"""List the indexed files that hold the same shape, whatever their pose, units or meshing."""

import argparse
from pathlib import Path

from .own_files import add_columns_argument, listing_failures, note, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON list")
    add_columns_argument(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import find_duplicates

    with listing_failures() as failures:
        groups = find_duplicates(args.index, columns=args.columns, failures=failures)
        if args.json:
            print_json(group.report() for group in groups)
        for group in () if args.json else groups:
            for path, mark in zip(group.paths, group.marks(), strict=True):
                print(f"{path} ({mark})" if mark else path)
            print()
        note(f"Groups: {len(groups)}, with {sum(len(group.paths) for group in groups)} files.")
