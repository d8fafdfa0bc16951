"""Draw samples of a config's data as the model gets them, with their depth views."""

import argparse
from pathlib import Path

from .options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--phase", choices=("train", "val", "test"), default="train")
    parser.add_argument("--number", type=int, default=8, help="samples, spread over the data")
    parser.add_argument("--out", type=Path, default=Path("samples.png"), metavar="FILE.png")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.experiments import browse_dataset
    from mv3dmae.fileio.outputs import check_replaceable
    from mv3dmae.visualization import save_picture

    check_replaceable(args.out)
    save_picture(browse_dataset(read_config(args), args.phase, args.number), args.out)
    print(args.out)
