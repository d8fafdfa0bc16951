"""Draw the views that a multi-view model sees of your shapes."""

import argparse
from pathlib import Path

from .own_files import MODEL_HELP, add_reading_arguments, listing_failures, note, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a file, or a folder of up to 50")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--model", help=f"{MODEL_HELP}; default: the paper's ten depth views")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import render_views

    with listing_failures() as failures:
        axes = render_views(
            args.path,
            args.out,
            model=args.model,
            up=args.up,
            failures=failures,
            **read_options(args),
        )
        if axes:
            note(f"Saved {args.out}. Read as {' and '.join(sorted(set(axes)))} up.")
