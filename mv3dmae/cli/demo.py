"""Pre-train, fine-tune and test a small model on generated shapes, and draw what it rebuilds."""

import argparse
import time
from pathlib import Path

from .options import positive

STAGES = {
    "demo_mv-swin": "Pre-training Mv-Swin",
    "demo_mv3dmae": "Pre-training MV3D-MAE",
    "demo_finetune": "Fine-tuning",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/demo"), metavar="DIR")
    parser.add_argument("--epochs", type=positive, help="epochs of every stage, for a shorter run")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine import PictureHook, Runner, load_config
    from mv3dmae.visualization import save_picture

    folder = args.work_dir / time.strftime("%Y%m%d_%H%M%S")
    picture_path = args.work_dir / "reconstruction.png"
    previous = None
    metrics: dict[str, float] = {}
    for number, (name, title) in enumerate(STAGES.items(), 1):
        print(f"\n[{number}/{len(STAGES)}] {title}", flush=True)
        cfg = load_config(name, {"work_dir": str(folder / name), "load_from": previous})
        cfg.train_cfg.max_epochs = args.epochs or cfg.train_cfg.max_epochs
        Runner.from_cfg(cfg).train()
        cfg.load_from = previous = cfg.work_dir
        runner = Runner.from_cfg(cfg)
        metrics |= runner.test()
        if name == "demo_mv3dmae":
            hook = next(hook for hook in runner.hooks if isinstance(hook, PictureHook))
            save_picture(hook.picture, picture_path)
    print(
        f"\nOn unseen generated shapes: MSE {metrics['mse']:.4f}, Chamfer "
        f"{metrics['chamfer']:.4f}, accuracy {metrics['accuracy']:.1f}%.\n"
        f"Picture: {picture_path}\nCheckpoints: {folder}"
    )
