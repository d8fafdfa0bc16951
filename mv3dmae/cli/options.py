"""Flags that several commands share."""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mv3dmae.errors import InputError

if TYPE_CHECKING:
    from mmengine.config import Config

    from mv3dmae.engine import Runner


def positive(text: str) -> int:
    """An argparse type for counts."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return int(text)


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped config")
    add_override_arguments(parser)


def add_checkpoint_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        nargs="?",
        help="a file or a work directory, in place of the config's load_from; 'none' for the 2D "
        "weights",
    )


def add_override_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-root", metavar="DIR", help="the data set's folder, or a folder of data sets"
    )
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="override config values, such as train_cfg.max_epochs=10",
    )


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", metavar="DIR", help="default: work_dirs/<config name>")
    parser.add_argument(
        "--precision",
        choices=("auto", "bf16", "fp32", "int8"),
        help="default: auto, which is bf16 where the hardware has it",
    )
    parser.add_argument(
        "--amp", dest="precision", action="store_const", const="bf16", help="--precision bf16"
    )
    parser.add_argument("--launcher", choices=("none", "pytorch", "slurm", "mpi"))
    parser.add_argument("--local_rank", "--local-rank", type=int, help=argparse.SUPPRESS)


def read_config(args: argparse.Namespace) -> "Config":
    """Load `args.config`, with `--data-root` and `--cfg-options` applied."""
    from mv3dmae.engine.config import load_config, parse_overrides

    return load_config(args.config, parse_overrides(args.cfg_options), data_root=args.data_root)


def apply_run_arguments(cfg: "Config", args: argparse.Namespace) -> None:
    """Put the flags of `add_run_arguments` into the config."""
    # Without this, ranks started by a bare torchrun would each train alone in one directory.
    launcher = args.launcher or ("pytorch" if "TORCHELASTIC_RUN_ID" in os.environ else "none")
    flags = {"work_dir": args.work_dir, "precision": args.precision, "launcher": launcher}
    cfg.merge_from_dict({key: value for key, value in flags.items() if value})


def set_load_from(cfg: "Config", location: str | None) -> None:
    """Let a given checkpoint, or `none`, replace the config's `load_from`."""
    if location:
        cfg.load_from = None if location.lower() == "none" else location


def keep_only_test(cfg: "Config", checkpoint: str | None) -> None:
    """Drop training and validation, and choose the weights to test."""
    from mv3dmae.engine.config import drop_stage

    if cfg.get("train_cfg") is not None and not checkpoint:
        # Its `load_from` is what the training starts from, not what it gives.
        raise InputError("Name the checkpoint or work directory after the config.")
    set_load_from(cfg, checkpoint)
    drop_stage(cfg, "train")
    drop_stage(cfg, "val")


def leave_together() -> None:
    """End a distributed command once every rank is done."""
    import torch.distributed as dist

    if dist.is_initialized():
        dist.barrier()
        dist.destroy_process_group()
        # gloo's threads free their last work under the GIL, and abort if Python is by then exiting.
        time.sleep(0.5)


@contextmanager
def open_runner(cfg: "Config", args: argparse.Namespace) -> Iterator["Runner"]:
    """Build the runner that the config and the flags describe."""
    from mv3dmae.engine import Runner

    apply_run_arguments(cfg, args)
    yield Runner.from_cfg(cfg)
    leave_together()
