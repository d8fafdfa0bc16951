"""Find the indexed shapes that are most like a shape or a photo."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from mv3dmae.errors import InputError

from .options import positive
from .own_files import add_file_arguments, listing_failures, noting_axes, print_json, unused_stem

if TYPE_CHECKING:
    import numpy as np

    from mv3dmae.apis.index import Found

MAX_DRAWN_MATCHES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", nargs="+", type=Path, metavar="QUERY", help="files or folders")
    parser.add_argument("-k", type=positive, default=5, help="matches for each query")
    parser.add_argument("--json", action="store_true", help="print one JSON list")
    parser.add_argument("--out-dir", type=Path, metavar="DIR", help="for pictures of the matches")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import ShapeIndex
    from mv3dmae.visualization import save_picture

    index = ShapeIndex(args.index, precision=args.precision)
    used: Counter[str] = Counter()
    with listing_failures() as failures:
        results = list(
            noting_axes(index.search(args.queries, args.k, up=args.up, failures=failures))
        )
        if args.json:
            print_json(map(to_record, results))
        for found in results:
            if not args.json:
                lines = (f"  {match.score:6.3f}  {match.path}" for match in found.matches)
                print(found.query, *lines, sep="\n")
            if args.out_dir:
                save_picture(
                    draw(found), unused_stem(args.out_dir, found.query, used, "matches.png")
                )


def to_record(found: "Found") -> dict[str, object]:
    matches = [{"path": str(match.path), "score": match.score} for match in found.matches]
    return {"path": str(found.query), "up": found.up, "matches": matches}


def draw(found: "Found") -> "np.ndarray":
    """Draw a query beside its matches; a file that can no longer be read stays blank."""
    import numpy as np

    from mv3dmae.apis.reading import thinned_points
    from mv3dmae.fileio.photos import PHOTO_SIZE, read_photo
    from mv3dmae.visualization import draw_rows

    query = (
        thinned_points(found.query, found.up) if found.up else read_photo(found.query, PHOTO_SIZE)
    )
    panels = {f"query\n{found.query.name[-22:]}": query}
    for rank, match in enumerate(found.matches[:MAX_DRAWN_MATCHES], 1):
        title = f"{rank}: {match.score:.2f}\n{match.path.name[-22:]}"
        try:
            panels[title] = thinned_points(match.path, match.up)
        except InputError:
            panels[title] = np.ones((2, 2, 3))
    return draw_rows([("", panels)])
