"""Check a config and print it with its bases and overrides merged."""

import argparse

from .options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.validation import validate_config

    cfg = read_config(args)
    validate_config(cfg.to_dict())
    print(cfg.pretty_text)
