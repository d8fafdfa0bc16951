"""Train a classifier on a folder with a sub-folder of shapes for each class, or from names."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.errors import InputError

from .options import positive
from .own_files import add_encoder_arguments, listing_failures, logs_to_stderr, note, read_options

if TYPE_CHECKING:
    from mv3dmae.apis import FitReport

DEFAULT_EPOCHS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "folder", nargs="?", type=Path, help="CLASS/FILE, or CLASS/{train,test}/FILE"
    )
    source.add_argument(
        "--names", nargs="+", metavar="NAME", help="classes in words, with no files"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="file to write")
    add_encoder_arguments(parser, "upright")
    parser.add_argument("--finetune", action="store_true", help="then train the encoder too")
    parser.add_argument(
        "--epochs", type=positive, help=f"of fine-tuning; default: {DEFAULT_EPOCHS}"
    )


def run(args: argparse.Namespace) -> None:
    from mv3dmae.apis import fit, fit_names
    from mv3dmae.fileio.axes import Axes

    if args.names:
        if args.finetune or args.epochs:
            raise InputError("Fine-tuning needs a folder of examples, not --names.")
        options = {"up": args.up, "pose": args.pose or "upright", "units": args.units}
        fit_names(args.names, args.out, model=args.model or DEFAULT_MODEL, **options)
        print(f"Saved {args.out}: {len(args.names)} classes, from their names alone.")
        return
    with listing_failures() as failures:
        with logs_to_stderr():
            report = fit(
                args.folder,
                args.out,
                model=args.model or DEFAULT_MODEL,
                up=args.up,
                pose=args.pose or "upright",
                finetune_epochs=args.epochs or (DEFAULT_EPOCHS if args.finetune else 0),
                precision=args.precision,
                failures=failures,
                **read_options(args),
            )
        note(f"Read the files as {Axes(report.up, report.gltf_up)}.")
        print(describe(report))
        if len(report.sections) > 1:
            print(describe_sections(report.sections))
        print(f"Saved {args.out}: {len(report.classes)} classes, from {report.trained_on} shapes.")


def describe_sections(sections: dict[str, bool]) -> str:
    text = f"Judging by {', '.join(name for name, used in sections.items() if used)}."
    if unused := [name for name, used in sections.items() if not used]:
        text += f" Cross-validation found no gain from {' or '.join(unused)}."
    return text


def describe(report: "FitReport") -> str:
    from scipy.stats import binomtest

    if report.accuracy is None:
        return "No held-out accuracy: every class has only one shape."
    total = int(report.confusion.sum())
    low, high = binomtest(int(report.confusion.trace()), total).proportion_ci(method="wilson")
    lines = [
        f"Held-out accuracy: {report.accuracy:.1f}% of {total} shapes ({report.method}); 95% "
        f"interval {100 * low:.1f} to {100 * high:.1f}."
    ]
    if report.linear_accuracy is not None:
        lines.append(f"Before fine-tuning: {report.linear_accuracy:.1f}%.")
    names = [f"{number} {name}" for number, name in enumerate(report.classes, 1)]
    rows = [["", *range(1, len(names) + 1)], *zip(names, *report.confusion.T, strict=True)]
    left, cell = max(map(len, names)), len(str(max(report.confusion.max(), len(names)))) + 1
    lines.append("Confusion matrix (rows are true, columns predicted):")
    lines += [f"{name:<{left}}" + "".join(f"{n:>{cell}}" for n in counts) for name, *counts in rows]
    return "\n".join(lines)
