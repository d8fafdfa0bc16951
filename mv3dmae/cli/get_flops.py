"""Count a model's parameters, and its multiply-accumulates for one shape, scan or block."""

import argparse

from .options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--num-points", type=int, default=1024, help="of a shape")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.experiments import count_cost

    costs = count_cost(read_config(args), args.num_points)
    print(f"{'part':<16}{'M parameters':>14}{'GMAC':>10}")
    for name, cost in costs.items():
        print(f"{name:<16}{cost.parameters / 1e6:>14.2f}{cost.macs / 1e9:>10.2f}")
