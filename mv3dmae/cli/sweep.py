"""Train and test configs, with one seed or several, skip what is finished, and write a table."""

import argparse
from pathlib import Path

from .options import add_override_arguments, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "configs", nargs="+", help="one that starts from an earlier one takes its same seed's run"
    )
    add_override_arguments(parser)
    parser.add_argument("--seeds", type=int, nargs="+", help="default: each config's own")
    parser.add_argument(
        "--work-dir",
        type=Path,
        metavar="DIR",
        help="holds the tables and CONFIG/seed_N; default: work_dirs/sweep, except that without "
        "--seeds each config trains in its own work directory",
    )
    parser.add_argument("--ranks", type=positive, default=1, help="processes (GPUs) for each run")
    parser.add_argument("--checkpoint", help="train nothing, and test this on every config")
    parser.add_argument("--plot", metavar="METRIC", help="also draw this metric over the configs")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.evaluation.tables import plot_metric
    from mv3dmae.experiments.sweeping import DEFAULT_FOLDER, sweep
    from mv3dmae.visualization import save_figure

    results = sweep(
        args.configs,
        options=args.cfg_options,
        data_root=args.data_root,
        seeds=args.seeds or (),
        work_dir=args.work_dir,
        ranks=args.ranks,
        checkpoint=args.checkpoint,
        imports=args.modules,
    )
    root = args.work_dir or DEFAULT_FOLDER
    print(f"\n{(root / 'table.md').read_text(encoding='utf-8')}\n{root / 'table.md'}")
    if args.plot:
        save_figure(plot_metric(results, args.plot), root / "curve.png")
