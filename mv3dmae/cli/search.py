"""Find the indexed shapes that are most like a shape, a photo or a phrase."""

import argparse
import re
from collections import Counter
from pathlib import Path

from mv3dmae.errors import InputError

from .options import positive
from .own_files import (
    add_file_arguments,
    listing_failures,
    noting_axes,
    print_json,
    read_options,
    unused_stem,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", nargs="*", type=Path, metavar="QUERY", help="files or folders")
    parser.add_argument(
        "--text",
        action="append",
        default=[],
        metavar="PHRASE",
        help='as in "a biplane"; repeatable',
    )
    parser.add_argument("--by-size", action="store_true", help="prefer shapes of the query's size")
    parser.add_argument("-k", type=positive, default=5, help="matches for each query")
    parser.add_argument("--json", action="store_true", help="print one JSON list")
    parser.add_argument("--out-dir", type=Path, metavar="DIR", help="for pictures of the matches")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import ShapeIndex
    from mv3dmae.apis.failures import collecting
    from mv3dmae.visualization import draw_rows, save_picture

    if not (args.queries or args.text):
        raise InputError("Give a file or a folder to search by, or --text PHRASE.")
    index = ShapeIndex(args.index, precision=args.precision)
    reading = read_options(args)
    used: Counter[str] = Counter()
    with listing_failures() as failures:
        results = index.search_text(args.text, args.k) if args.text else []
        if args.queries:
            options = {"up": args.up, "by_size": args.by_size, "failures": failures, **reading}
            results += noting_axes(index.search(args.queries, args.k, **options))
        if args.json:
            print_json(found.report() for found in results)
        for found in results:
            if not args.json:
                lines = (f"  {match.score:6.3f}  {match.path}" for match in found.matches)
                print(found.query, *lines, sep="\n")
            if args.out_dir:
                name = Path(re.sub(r"\W+", "-", found.query)) if found.is_text else found.query
                path = unused_stem(args.out_dir, name, used, "matches.png")
                with collecting(failures):
                    save_picture(draw_rows([found.picture(**reading)]), path)
