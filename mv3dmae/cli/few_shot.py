"""Few-shot accuracy: a Classifier config is fine-tuned, an Embedder config gets a linear SVM."""

import argparse
import itertools
from pathlib import Path

from mv3dmae.errors import InputError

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

NOT_ABOUT_THE_LAYOUT = ("pipeline", "crop", "missing_views")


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

    from mv3dmae.apis import few_shot
    from mv3dmae.engine import Runner
    from mv3dmae.engine.checkpoint import to_plain
    from mv3dmae.engine.config import drop_stage, main_datasets
    from mv3dmae.engine.validation import validate_config
    from mv3dmae.fileio.atomic import write_json

    cfg = read_config(args)
    apply_run_arguments(cfg, args)
    validate_config(cfg.to_dict())
    if min(args.ways) < 2 or args.seed < 0:
        raise InputError("--ways must be at least 2, and --seed at least 0.")
    set_load_from(cfg, args.checkpoint)
    if args.folds:
        for dataset in main_datasets(cfg).values():
            kept = {key: dataset[key] for key in NOT_ABOUT_THE_LAYOUT if key in dataset}
            dataset.clear()
            dataset.update(kept, type="ModelNetFewShot", data_root=args.folds)
    fine_tune = cfg.model.type == "Classifier"
    by_setting = few_shot.make_episodes(
        cfg.test_dataloader.dataset,
        list(itertools.product(args.ways, args.shots)),
        count=args.episodes,
        seed=args.seed,
        queries=args.queries,
    )
    episodes = [episode for group in by_setting.values() for episode in group]
    few_shot.refuse_seen_labels(cfg, episodes[0])
    if fine_tune:
        results = [few_shot.finetuned_result(cfg, episode) for episode in episodes]
        accuracies = [result["metrics"]["accuracy"] for result in results]
        record = results[-1] | {
            "config": to_plain(cfg.to_dict()),
            "checkpoint": cfg.get("load_from"),
        }
    else:
        drop_stage(cfg, "train")
        drop_stage(cfg, "val")
        runner = Runner.from_cfg(cfg)
        runner.load_for_test()
        accuracies = few_shot.linear_accuracies(runner, episodes)
        record = runner.describe_run()
    remaining = iter(accuracies)
    metrics = {
        f"{ways}-way {shots}-shot": few_shot.summarize(itertools.islice(remaining, args.episodes))
        for ways, shots in by_setting
    }
    if is_main_process():
        method = "fine-tuning" if fine_tune else "linear SVM"
        source = "published folds" if args.folds else f"episodes drawn with seed {args.seed}"
        record = {key: value for key, value in record.items() if key not in ("metrics", "samples")}
        path = Path(cfg.work_dir) / "result_few_shot.json"
        write_json(path, {"metrics": metrics, "method": method, "episodes": source, **record})
        print(f"{method}, {args.episodes} {source}:")
        for setting, summary in metrics.items():
            print(f"  {setting:<16}{summary['mean']:6.1f} ± {summary['std']:.1f}")
        print(path)
    leave_together()
