"""Both pre-training stages and fine-tuning of a small model, on generated shapes."""

from pathlib import Path

from mv3dmae.engine import PictureHook, Runner, load_config
from mv3dmae.fileio.outputs import check_replaceable
from mv3dmae.visualization import save_picture

STAGES = {
    "demo_mv-swin": "Pre-training Mv-Swin",
    "demo_mv3dmae": "Pre-training MV3D-MAE",
    "demo_finetune": "Fine-tuning",
}


def run_demo(folder: Path, picture: Path, epochs: int | None = None) -> dict[str, float]:
    """Train and test each stage in `folder`, draw what the second rebuilds, and return metrics."""
    check_replaceable(picture)
    previous = None
    metrics: dict[str, float] = {}
    for number, (name, title) in enumerate(STAGES.items(), 1):
        print(f"\n[{number}/{len(STAGES)}] {title}", flush=True)
        cfg = load_config(name, {"work_dir": str(folder / name), "load_from": previous})
        cfg.train_cfg.max_epochs = epochs or cfg.train_cfg.max_epochs
        Runner.from_cfg(cfg).train()
        cfg.load_from = previous = cfg.work_dir
        runner = Runner.from_cfg(cfg)
        metrics |= runner.test()
        if name == "demo_mv3dmae":
            hook = next(hook for hook in runner.hooks if isinstance(hook, PictureHook))
            save_picture(hook.picture, picture)
    return metrics
