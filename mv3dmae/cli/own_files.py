"""What the commands for a user's own files share."""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.errors import InputError

if TYPE_CHECKING:
    from mv3dmae.datasets.reading import ReadOptions

MODEL_HELP = "a checkpoint, a work directory, a name from `mv3dmae models`, or a frozen config"


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--up",
        type=str.lower,
        choices=("x", "y", "z"),
        help="the axis that points up in the files; default: the model's, else z (y for glTF)",
    )
    parser.add_argument(
        "--units",
        type=str.lower,
        choices=("m", "cm", "mm", "in", "ft"),
        help="the files' unit of length; default: the file's own, else the model's: "
        "at first mm for objects and m for scenes",
    )
    add_columns_argument(parser)
    add_clean_argument(parser)


def add_columns_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        nargs="+",
        metavar="NAME",
        help="the columns of text, BIN and NPY files, as in x y z _ r g b; _ skips one",
    )


def add_clean_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-clean",
        dest="clean",
        action="store_false",
        help="keep a scan's zero rows, strays and ground, and its density as it is",
    )


def read_options(args: argparse.Namespace) -> "ReadOptions":
    return {"units": args.units, "columns": args.columns, "clean": args.clean}


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    parser.add_argument("--precision", choices=("auto", "bf16", "fp32", "int8"), default="auto")


def add_encoder_arguments(parser: argparse.ArgumentParser, default_pose: str) -> None:
    parser.add_argument("--model", help=f"{MODEL_HELP}; default: {DEFAULT_MODEL}")
    parser.add_argument(
        "--pose",
        choices=("any", "upright", "fixed"),
        help="how the shapes may lie: any way, upright but facing any way, or all alike; "
        f"default: {default_pose}",
    )
    add_file_arguments(parser)


def add_task_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--task",
        choices=("classes", "parts", "rooms"),
        default="classes",
        help="whole shapes, the default; or each point of objects, or of scanned rooms",
    )


def note(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def listing_failures(*, scenes: bool = False) -> Iterator[list[InputError]]:
    """Collect the errors of single files, and end the command with them once the rest is done.

    Freed memory is kept for speed, except for `scenes`, whose large arrays would fragment it.
    """
    from mv3dmae.engine.environment import reuse_freed_memory

    if not scenes:
        reuse_freed_memory()
    failures: list[InputError] = []
    try:
        yield failures
    except InputError as error:  # Perhaps a result of the others.
        failures.append(error)
    if len(failures) == 1:
        raise failures[0]
    if failures:
        raise InputError("\n".join([f"{len(failures)} failures:", *map(str, failures)]))


@contextmanager
def on_all_ranks() -> Iterator[bool]:
    """Join the other ranks if torchrun started this process, and yield whether it is the first."""
    import torch.distributed as dist

    from mv3dmae.engine.environment import init_distributed

    if not is_one_of_several():
        yield True
        return
    init_distributed("pytorch")
    try:
        yield dist.get_rank() == 0
    finally:
        dist.destroy_process_group()


def is_one_of_several() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["WORLD_SIZE"] != "1"


def logs_to_stderr() -> redirect_stdout[Any]:
    return redirect_stdout(sys.stderr)


def noting_axes(samples: Iterable[Any]) -> Iterator[Any]:
    """Pass samples on, and then say which axis was taken to point up."""
    axes: Counter[str] = Counter()
    for sample in samples:
        axes.update([sample.up] if sample.up else [])
        yield sample
        del sample
    if axes:
        note(f"Read {' and '.join(f'{count} as {axis} up' for axis, count in axes.items())}.")


def print_json(records: Iterable[object]) -> None:
    """Print one JSON list, a record at a time, and close it even if the records break off."""
    print("[", end="")
    try:
        for number, text in enumerate(map(json.dumps, records)):
            print("," if number else "", text, sep="\n", end="")
    finally:
        print("\n]")


def unused_stem(folder: Path, source: Path, used: Counter[str], ending: str) -> Path:
    """Name an input's output files; inputs of one name get numbers."""
    name = source.name
    while len(os.fsencode(name)) > 200:  # File systems allow 255 bytes.
        name = name[1:]
    used[name.lower()] += 1
    number = f".{used[name.lower()]}" if used[name.lower()] > 1 else ""
    return folder / f"{name}{number}.{ending}"
