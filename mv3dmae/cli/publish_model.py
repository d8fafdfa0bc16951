"""Copy a checkpoint without its optimiser state, named by date and hash."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a checkpoint or a work directory")
    parser.add_argument("out", type=Path, help="NAME.pth is written as NAME_DATE-HASH.pth")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.checkpoint import publish_checkpoint

    print(publish_checkpoint(args.checkpoint, args.out))
