"""Classify, segment or find boxes in your own files, with any checkpoint."""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import starmap
from operator import or_
from pathlib import Path
from typing import Any

from .own_files import (
    MODEL_HELP,
    add_file_arguments,
    listing_failures,
    noting_axes,
    print_json,
    read_options,
    unused_stem,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    parser.add_argument("--json", action="store_true", help="print one JSON list")
    parser.add_argument("--out-dir", type=Path, metavar="DIR", help="for pictures and PLY files")
    parser.add_argument("--category", help="for part segmentation: the shapes' class")
    parser.add_argument("--score-thr", type=float, default=0.3, help="least score of a box")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import Inferencer
    from mv3dmae.apis.failures import collecting

    model = Inferencer(args.model, precision=args.precision)
    used: Counter[str] = Counter()

    def records() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        samples = model.stream(
            args.paths, up=args.up, category=args.category, failures=failures, **read_options(args)
        )
        for sample in noting_axes(samples):
            if args.out_dir:
                stem = unused_stem(args.out_dir, sample.path, used, "pred")
                with collecting(failures):  # A file in the way costs no answer.
                    model.write(sample, stem, args.score_thr, columns=args.columns)
            about = {"path": str(sample.path), "up": sample.up, "left_out": sample.left_out}
            yield about, model.report(sample, args.score_thr)
            del sample  # A large scan's is a gigabyte, and the next is about to be read.

    with listing_failures(scenes=model.bundle.pipeline.spec.cell is not None) as failures:
        if args.json:
            print_json(starmap(or_, records()))
        else:
            for about, report in records():
                print(f"{about['path']}: {model.model.summarize(report)}")
                del report
