"""Score a checkpoint on a config's test split."""

import argparse
import json
from pathlib import Path

from mv3dmae.errors import InputError

from .options import (
    add_checkpoint_argument,
    add_config_arguments,
    add_run_arguments,
    keep_only_test,
    open_runner,
    read_config,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_checkpoint_argument(parser)
    add_run_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="FILE.json", help="also write the result here")
    parser.add_argument(
        "--out-item",
        choices=("metrics", "pred"),
        default="metrics",
        help="what --out holds: the result record (default), or each sample's prediction",
    )
    parser.add_argument("--tta", action="store_true", help="also vote over ten augmented passes")
    parser.add_argument("--show-dir", metavar="DIR", help="write pictures, and scenes as PLY too")
    parser.add_argument("--score-thr", type=float, default=0.3, help="least score of a drawn box")
    parser.add_argument("--show", action="store_true", help="show each sample in a window")
    parser.add_argument("--wait-time", type=float, default=2.0, help="seconds for each window")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.hooks import PredictionHook
    from mv3dmae.engine.records import describe_result
    from mv3dmae.fileio.atomic import write_json
    from mv3dmae.fileio.outputs import check_replaceable

    cfg = read_config(args)
    if args.out and args.out.suffix.lower() != ".json":
        raise InputError(f"--out takes a .json file, not {args.out}.")
    if args.out:
        check_replaceable(args.out, _is_result)
    wants_predictions = args.out_item == "pred"
    if wants_predictions and not (args.out and cfg.get("test_evaluator")):
        raise InputError("--out-item pred needs --out, and a config with a test_evaluator.")
    if (args.show or args.show_dir) and not cfg.get("test_evaluator"):
        raise InputError("A linear-SVM config has no predictions to draw.")
    keep_only_test(cfg, args.checkpoint)
    if args.tta and cfg.get("test_cfg") is not None:
        cfg.test_cfg.setdefault("voting", {})
    if args.show or args.show_dir:
        shown = {"show": args.show, "show_dir": args.show_dir, "wait_time": args.wait_time}
        shown["score_threshold"] = args.score_thr
        cfg.merge_from_dict({"default_hooks.pictures": {"type": "PictureHook", **shown}})
    with open_runner(cfg, args) as runner:
        predictions = PredictionHook()
        if wants_predictions:
            runner.register_hook(predictions)
        result = describe_result(runner, "test", runner.test())
        if args.out and runner.rank == 0:
            write_json(args.out, predictions.records if wants_predictions else result)


def _is_result(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return False
    match content:
        case {"metrics": _, "selected_on": _} | [{"sample_idx": 0}, *_]:
            return True
    return False
