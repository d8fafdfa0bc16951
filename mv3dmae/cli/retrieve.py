"""Find the shapes of a config's test split that look most like some photos."""

import argparse
from pathlib import Path

from .options import (
    add_checkpoint_argument,
    add_config_arguments,
    add_run_arguments,
    keep_only_test,
    open_runner,
    positive,
    read_config,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_checkpoint_argument(parser)
    add_run_arguments(parser)
    queries = parser.add_mutually_exclusive_group(required=True)
    queries.add_argument("--photos", nargs="+", type=Path, metavar="PATH", help="files or folders")
    queries.add_argument(
        "--labels",
        type=Path,
        metavar="FILE.csv",
        help="rows that start with a photo's path and end with its class; adds recall and mAP",
    )
    parser.add_argument("-k", type=positive, default=5, help="matches to list and draw")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.experiments import retrieve_by_photo

    cfg = read_config(args)
    keep_only_test(cfg, args.checkpoint)
    with open_runner(cfg, args) as runner:
        result = retrieve_by_photo(runner, args.photos or (), labels=args.labels, k=args.k)
    if result:
        for query in result["queries"]:
            print(f"{query['path']}: {', '.join(match['name'] for match in query['matches'])}")
        for name, value in result["metrics"].items():
            print(f"{name:<18}{value:6.1f}")
        print(*result["pictures"], sep="\n")
