"""Check a config, and print it as it will run."""

import argparse

from mv3dmae.errors import MissingDataError

from .options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.prepare import prepare_config, resolve_config

    cfg = resolve_config(read_config(args))
    try:
        cfg = prepare_config(cfg)
    except MissingDataError:
        print("# The data is not here, so the head's size may still change to fit it.")
    print(cfg.pretty_text)
