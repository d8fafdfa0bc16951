"""List the models that work with no checkpoint."""

import argparse

from mv3dmae.catalogue import DEFAULT_MODEL, named_models, shipped_configs

from .own_files import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--configs", action="store_true", help="list the shipped configs instead")
    parser.add_argument("--json", action="store_true", help="print one JSON list")


def run(args: argparse.Namespace) -> None:
    models = dict.fromkeys(shipped_configs(), "") if args.configs else named_models()
    if args.json:
        print_json({"name": name, "description": text} for name, text in models.items())
        return
    for name, text in models.items():
        print(f"{name:<16}{text}{' The default.' * (name == DEFAULT_MODEL and bool(text))}".strip())
