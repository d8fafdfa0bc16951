"""Time DeiT-tiny's two transition-down layers, forward and backward, against the plain version.

Usage: python -m benchmarks.transition_down [--batch-size 16] [--repeats 3]
"""

import argparse
from functools import partial

import torch
from torch import Tensor, nn

from mv3dmae.models.tokenizers.transition_down import TransitionDown
from mv3dmae.structures import PointLevel

from .plain_points import PlainTransitionDown
from .timing import generated_clouds, report, time_in_turns


def step(layers: nn.Module, level: PointLevel, bfloat16: bool) -> Tensor:
    with torch.autocast(level.points.device.type, torch.bfloat16, bfloat16):
        features = layers(level).features
    features.float().square().mean().backward()
    return features


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    torch.manual_seed(0)
    points = generated_clouds(args.batch_size, 1024)
    level = PointLevel(points, torch.randn(*points.shape[:2], 48).to(points).requires_grad_())
    downs = (TransitionDown(48, 96, 1, 16), TransitionDown(96, 192, 4, 16))
    ours = nn.Sequential(*downs).to(points.device)
    plain = nn.Sequential(*map(PlainTransitionDown, downs)).to(points.device)
    for name, bfloat16, tolerance in (("fp32", False, 1e-4), ("bf16", True, 0.02)):
        jobs = {
            f"{version}, {name}": partial(step, layers, level, bfloat16)
            for version, layers in (("mv3dmae", ours), ("plain", plain))
        }
        seconds, results = time_in_turns(jobs, args.repeats)
        mine, theirs = results.values()
        error = float((mine - theirs).norm() / theirs.norm())
        if error > tolerance:
            raise SystemExit(f"The results differ by {error:.1e} of their norm.")
        report(seconds, args.batch_size)
        print(f"Relative difference of the outputs: {error:.1e}\n")


if __name__ == "__main__":
    main()
