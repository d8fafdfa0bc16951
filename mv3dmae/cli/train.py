"""Train a config."""

import argparse

from .options import (
    add_config_arguments,
    add_run_arguments,
    open_runner,
    read_config,
    set_load_from,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_run_arguments(parser)
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        metavar="PATH",
        help="continue from a file, or from the last whole checkpoint of this or the given run",
    )
    parser.add_argument(
        "--load-from",
        metavar="PATH",
        help="start from an earlier stage's checkpoint or work directory; 'none' for no stage",
    )
    parser.add_argument(
        "--auto-scale-lr", action="store_true", help="scale the rate with the samples in a step"
    )
    parser.add_argument("--no-validate", action="store_true", help="skip validation")
    parser.add_argument(
        "--final-fit",
        action="store_true",
        help="train on the training and validation splits, and keep the last epoch",
    )


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.config import drop_stage

    cfg = read_config(args)
    if args.resume:
        cfg.resume = True if args.resume == "auto" else args.resume
    set_load_from(cfg, args.load_from)
    if args.auto_scale_lr:
        cfg.merge_from_dict({"auto_scale_lr.enable": True})
    if args.final_fit:
        cfg.update(final_fit=True, select_on_test=False)
    if args.no_validate:
        drop_stage(cfg, "val")
    with open_runner(cfg, args) as runner:
        runner.train()
