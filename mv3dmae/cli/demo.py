"""Pre-train, fine-tune and test a small model on generated shapes, and draw what it rebuilds."""

import argparse
import time
from pathlib import Path

from .options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/demo"), metavar="DIR")
    parser.add_argument("--epochs", type=positive, help="epochs of every stage, for a shorter run")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.experiments import run_demo

    folder = args.work_dir / time.strftime("%Y%m%d_%H%M%S")
    picture = args.work_dir / "reconstruction.png"
    metrics = run_demo(folder, picture, args.epochs)
    print(
        f"\nOn unseen generated shapes: MSE {metrics['mse']:.4f}, Chamfer "
        f"{metrics['chamfer']:.4f}, accuracy {metrics['accuracy']:.1f}%.\n"
        f"Picture: {picture}\nCheckpoints: {folder}"
    )
