"""Write a feature vector for each of your shapes, or for each of their points."""

import argparse
from pathlib import Path

from mv3dmae.catalogue import DEFAULT_MODEL

from .own_files import (
    add_encoder_arguments,
    add_task_argument,
    listing_failures,
    note,
    noting_axes,
    on_all_ranks,
    read_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz")
    add_encoder_arguments(parser, "as the model was tested")
    add_task_argument(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import embed

    with listing_failures(scenes=args.task == "rooms") as failures, on_all_ranks():
        options = {"task": args.task, "pose": args.pose, "up": args.up, "precision": args.precision}
        options |= read_options(args)
        model = args.model or DEFAULT_MODEL
        samples = embed(args.paths, args.out, model=model, failures=failures, **options)
        if samples := list(noting_axes(samples)):
            length = samples[0].feature.shape[-1]
            count = sum(sample.feature.numel() for sample in samples) // length
            note(f"Saved {args.out}: {count} features of length {length}.")
