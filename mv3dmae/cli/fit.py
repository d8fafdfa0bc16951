"""Learn classes, parts or rooms from a folder of labelled files, or classes from their names."""

import argparse
import json
from pathlib import Path
from typing import Any

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.errors import InputError

from .fit_reports import describe_classes, describe_points
from .options import positive
from .own_files import (
    add_encoder_arguments,
    add_task_argument,
    listing_failures,
    logs_to_stderr,
    note,
    read_options,
)

DEFAULT_EPOCHS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "folder", nargs="?", type=Path, help="CLASS/FILE, or CLASS/{train,test}/FILE"
    )
    source.add_argument(
        "--names", nargs="+", metavar="NAME", help="classes in words, with no files"
    )
    parser.add_argument(
        "--labels", type=Path, metavar="FILE.csv", help="columns path and label, for class folders"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="file to write")
    add_task_argument(parser)
    add_encoder_arguments(parser, "upright, and for parts any")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument("--finetune", action="store_true", help="then train the encoder too")
    parser.add_argument(
        "--epochs", type=positive, help=f"of fine-tuning; default: {DEFAULT_EPOCHS}"
    )


def run(args: argparse.Namespace) -> None:
    if (args.finetune or args.epochs) and (args.names or args.task != "classes"):
        raise InputError("Fine-tuning is for a folder of classes.")
    if args.labels and (args.names or args.task != "classes"):
        raise InputError("--labels gives the classes of a folder's files.")
    if args.names and args.task != "classes":
        raise InputError(f"--task {args.task} needs a folder of labelled files, not --names.")
    options = {"model": args.model or DEFAULT_MODEL, "up": args.up}
    options |= {"pose": args.pose} if args.pose else {}
    with listing_failures(scenes=args.task == "rooms") as failures:
        with logs_to_stderr():
            if args.names:
                record, text = _from_names(args, options)
            else:
                options |= {"precision": args.precision, "failures": failures, **read_options(args)}
                record, text = (_classes if args.task == "classes" else _points)(args, options)
        print(json.dumps(record) if args.json else text)


def _from_names(args: argparse.Namespace, options: dict[str, Any]) -> tuple[object, str]:
    from mv3dmae.apis import fit_names

    fit_names(args.names, args.out, units=args.units, **options)
    text = f"Saved {args.out}: {len(args.names)} classes, from their names alone."
    return {"classes": args.names, "accuracy": None}, text


def _classes(args: argparse.Namespace, options: dict[str, Any]) -> tuple[object, str]:
    from mv3dmae.apis import fit
    from mv3dmae.fileio.axes import Axes

    epochs = args.epochs or (DEFAULT_EPOCHS if args.finetune else 0)
    report = fit(args.folder, args.out, labels=args.labels, finetune_epochs=epochs, **options)
    note(f"Read the files as {Axes(report.up, report.gltf_up)}.")
    saved = f"Saved {args.out}: {len(report.classes)} classes, from {report.trained_on} shapes."
    return report.record(), f"{describe_classes(report)}\n{saved}"


def _points(args: argparse.Namespace, options: dict[str, Any]) -> tuple[object, str]:
    from mv3dmae.apis import fit_points

    report = fit_points(args.folder, args.out, args.task, **options)
    note(f"Read the files as {report.up} up.")
    saved = f"Saved {args.out}, from {report.trained_on} files."
    return report.record(), f"{describe_points(report)}\n{saved}"
