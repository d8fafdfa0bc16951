"""Plot logged values of one or more runs, and report their speed."""

import argparse
import json
import statistics
from contextlib import suppress
from pathlib import Path

from mv3dmae.errors import InputError, check_choice

Row = dict[str, float]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, help="work directories or scalars.json files")
    parser.add_argument("--keys", nargs="+", default=["loss"], help="such as loss or accuracy")
    parser.add_argument("--out", type=Path, default=Path("curves.png"), metavar="FILE.png")


def read_rows(run: Path) -> list[Row]:
    """Read a run's log, joined over its resumes in order of time."""
    files = [run] if run.is_file() else sorted(run.rglob("scalars.json"))
    rows = []
    for line in (
        line for file in files for line in file.read_text("utf-8", "replace").splitlines()
    ):
        with suppress(json.JSONDecodeError):  # A killed run can leave half a line.
            rows.append(json.loads(line))
    rows = [row for row in rows if isinstance(row, dict) and "step" in row]
    if not rows:
        raise InputError(f"{run}: no logged values (vis_data/scalars.json) found.")
    return rows


def curve(rows: list[Row], key: str) -> tuple[str, dict[float, float]]:
    """Return the x axis's name and the values along it; a repeated step keeps its last value."""
    having = [row for row in rows if key in row]
    in_training = [row for row in having if "iter" in row]
    points = {row["step"]: row[key] for row in in_training or having}
    return "step" if in_training else "epoch", dict(sorted(points.items()))


def run(args: argparse.Namespace) -> None:
    from matplotlib.figure import Figure

    from mv3dmae.fileio.atomic import atomic_write

    logs = {str(path): read_rows(path) for path in args.runs}
    figure = Figure((5 * len(args.keys), 4), layout="constrained")
    for key, axes in zip(
        args.keys, figure.subplots(1, len(args.keys), squeeze=False)[0], strict=True
    ):
        for name, rows in logs.items():
            check_choice("key", key, {logged for row in rows for logged in row})
            unit, points = curve(rows, key)
            axes.plot(list(points), list(points.values()), ".-", label=name.replace("$", r"\$"))
            axes.set(xlabel=unit, ylabel=key)
        axes.legend(fontsize=6)
    with atomic_write(args.out) as file:
        figure.savefig(file, format="png")
    for name, rows in logs.items():
        if speeds := curve(rows, "samples_per_s")[1]:
            print(f"{name}: median {statistics.median(speeds.values()):.1f} samples/s")
    print(args.out)
