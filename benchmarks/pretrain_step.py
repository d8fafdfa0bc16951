"""Time one paper-size pre-training step against the plain version.

Usage: python -m benchmarks.pretrain_step [--batch-size 2] [--repeats 3]
"""

import argparse
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from mv3dmae.engine import load_config
from mv3dmae.models.precision import resolve_precision
from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

from .plain import PlainMV3DMAE
from .timing import generated_clouds, report, time_in_turns

CONFIG = "mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55"
LOSS_TOLERANCE = 0.01  # For each term, between bfloat16 and float32.


def step(losses: Callable[[], dict[str, Tensor]], optimizer: torch.optim.Optimizer) -> Tensor:
    terms = torch.stack(list(losses().values()))
    terms.sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    return terms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    torch.manual_seed(0)
    points = generated_clouds(args.batch_size, 8192)
    model = MODELS.build(load_config(CONFIG).model)
    model.init_weights()
    plain = PlainMV3DMAE(model).to(points.device).train()
    model.to(points.device).train()
    samples = [ShapeSample(metainfo={"seed": i}) for i in range(args.batch_size)]
    visible = model.draw_visible(samples)

    # A rate of 0 does all of an update's work and keeps the weights, and so the losses, equal.
    ours, theirs = (
        torch.optim.AdamW([p for p in net.parameters() if p.requires_grad], lr=0, fused=True)
        for net in (model, plain)
    )
    default = resolve_precision("auto", points.device)
    jobs = {
        f"mv3dmae, {default}": partial(step, partial(model, points, samples, "loss"), ours),
        "plain, fp32": partial(step, partial(plain, points, visible, bfloat16=False), theirs),
        "plain, bf16": partial(step, partial(plain, points, visible, bfloat16=True), theirs),
    }
    seconds, losses = time_in_turns(jobs, args.repeats)
    for name, terms in losses.items():
        print(f"{name:<16}MSE {terms[0]:.5f}, 25 x Chamfer {terms[1]:.4f}")
        if not torch.allclose(terms, losses["plain, fp32"], rtol=LOSS_TOLERANCE):
            raise SystemExit("The losses disagree.")
    report(seconds, args.batch_size)


if __name__ == "__main__":
    main()
