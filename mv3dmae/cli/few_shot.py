"""Few-shot accuracy: a Classifier config is fine-tuned, an Embedder config gets a linear SVM."""

import argparse
from pathlib import Path

from .options import (
    add_checkpoint_argument,
    add_config_arguments,
    add_run_arguments,
    apply_run_arguments,
    leave_together,
    positive,
    read_config,
    set_load_from,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_checkpoint_argument(parser)
    add_run_arguments(parser)
    parser.add_argument("--ways", type=positive, nargs="+", default=[5, 10], help="classes")
    parser.add_argument("--shots", type=positive, nargs="+", default=[10, 20])
    parser.add_argument(
        "--queries", type=positive, default=20, help="test shapes a class, if drawn"
    )
    parser.add_argument("--episodes", type=positive, default=10)
    parser.add_argument("--seed", type=int, default=0, help="of the drawn episodes")
    parser.add_argument("--folds", metavar="DIR", help="use the published folds in DIR")


def run(args: argparse.Namespace) -> None:
    from mmengine.dist import is_main_process

    from mv3dmae.experiments.few_shot import RESULT_FILE, run_few_shot

    cfg = read_config(args)
    apply_run_arguments(cfg, args)
    set_load_from(cfg, args.checkpoint)
    result = run_few_shot(
        cfg,
        ways=args.ways,
        shots=args.shots,
        episodes=args.episodes,
        queries=args.queries,
        seed=args.seed,
        folds=args.folds,
    )
    if is_main_process():
        print(f"{result['method']}, {args.episodes} {result['episodes']}:")
        for setting, summary in result["metrics"].items():
            print(f"  {setting:<16}{summary['mean']:6.1f} ± {summary['std']:.1f}")
        print(Path(cfg.work_dir) / RESULT_FILE)
    leave_together()
