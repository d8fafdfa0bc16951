"""Write a feature vector for each of your shapes."""

import argparse
from pathlib import Path

from mv3dmae.catalogue import DEFAULT_MODEL

from .own_files import add_encoder_arguments, listing_failures, note, noting_axes, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz")
    add_encoder_arguments(parser, "as the model was tested")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import embed

    with listing_failures() as failures:
        options = {"pose": args.pose, "up": args.up, "precision": args.precision}
        options |= read_options(args)
        model = args.model or DEFAULT_MODEL
        samples = embed(args.paths, args.out, model=model, failures=failures, **options)
        if samples := list(noting_axes(samples)):
            note(f"Saved {args.out}: {len(samples)} features of length {len(samples[0].feature)}.")
