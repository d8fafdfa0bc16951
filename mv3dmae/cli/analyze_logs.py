"""Plot logged values of one or more runs, and report their speed."""

import argparse
import statistics
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, help="work directories or scalars.json files")
    parser.add_argument("--keys", nargs="+", default=["loss"], help="such as loss or accuracy")
    parser.add_argument("--out", type=Path, default=Path("curves.png"), metavar="FILE.png")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.visualization import save_figure
    from mv3dmae.visualization.curves import curve, plot_curves, read_rows

    logs = {str(path): read_rows(path) for path in args.runs}
    save_figure(plot_curves(logs, args.keys), args.out)
    for name, rows in logs.items():
        if speeds := curve(rows, "samples_per_s")[1]:
            print(f"{name}: median {statistics.median(speeds.values()):.1f} samples/s")
    print(args.out)
