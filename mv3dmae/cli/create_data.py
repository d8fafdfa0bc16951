"""Convert raw S3DIS, or SUN RGB-D in VoteNet's layout, to the layout that scene configs read."""

import argparse
from pathlib import Path

from mv3dmae.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", choices=("s3dis", "sunrgbd"))
    parser.add_argument("--root-path", type=Path, required=True, metavar="DIR", help="the raw data")
    parser.add_argument("--out-dir", type=Path, metavar="DIR", help="default: data/DATASET")
    parser.add_argument(
        "--test",
        nargs="+",
        metavar="NAME",
        help="S3DIS areas or rooms to hold out, such as Area_6/office_2; default: Area_5",
    )


def run(args: argparse.Namespace) -> None:
    from mv3dmae.datasets.convert import convert_s3dis, convert_sunrgbd

    out = args.out_dir or Path("data", args.dataset)
    if args.dataset == "s3dis":
        report = convert_s3dis(args.root_path, out, args.test or ["Area_5"])
    elif args.test:
        raise InputError("--test is for S3DIS; SUN RGB-D has its published split.")
    else:
        report = convert_sunrgbd(args.root_path, out)
    print("\n".join(report))
