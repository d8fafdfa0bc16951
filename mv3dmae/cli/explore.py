"""Write a page on which to see, search and label an indexed collection. It works offline."""

import argparse
from pathlib import Path

from .own_files import add_columns_argument, listing_failures, note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.html")
    parser.add_argument("--model", help="a classifier, whose least certain answers come first")
    parser.add_argument("--precision", choices=("auto", "bf16", "fp32", "int8"), default="auto")
    add_columns_argument(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import explore

    with listing_failures() as failures:
        options = {"model": args.model, "precision": args.precision, "columns": args.columns}
        count = explore(args.index, args.out, failures=failures, **options)
        note(f"Saved {args.out}: {count} shapes.")
