"""Time one paper-size pre-training step against the plain version, taking turns in one run.

Usage: python -m benchmarks.pretrain_step [--batch-size 2] [--repeats 3]
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.engine import load_config
from mv3dmae.engine.environment import current_device, reuse_freed_memory
from mv3dmae.models.precision import resolve_precision
from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import normalize

from .plain import PlainMV3DMAE

CONFIG = "mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55"
LOSS_TOLERANCE = 0.01  # For each term, between bfloat16 and float32.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    reuse_freed_memory()  # As in training. It speeds up the baselines too.
    torch.manual_seed(0)
    device = current_device()
    model = MODELS.build(load_config(CONFIG).model)
    model.init_weights()
    plain = PlainMV3DMAE(model).to(device).train()
    model.to(device).train()
    kinds = list(RECIPES)
    clouds = [generate_shape(kinds[i % len(kinds)], 8192, i) for i in range(args.batch_size)]
    points = torch.from_numpy(np.stack([normalize(cloud) for cloud in clouds])).to(device)
    samples = [ShapeSample(metainfo={"seed": i}) for i in range(args.batch_size)]
    visible = model.draw_visible(samples)

    # A rate of 0 does all of an update's work and keeps the weights, and so the losses, equal.
    ours, theirs = (
        torch.optim.AdamW([p for p in net.parameters() if p.requires_grad], lr=0, fused=True)
        for net in (model, plain)
    )
    rows: dict[str, tuple[Callable[[], dict[str, Tensor]], torch.optim.Optimizer]] = {
        f"mv3dmae, {resolve_precision('auto', device)}": (
            lambda: model(points, samples, "loss"),
            ours,
        ),
        "plain, fp32": (lambda: plain(points, visible, bfloat16=False), theirs),
        "plain, bf16": (lambda: plain(points, visible, bfloat16=True), theirs),
    }
    seconds: dict[str, list[float]] = {name: [] for name in rows}
    losses = {}
    for _ in range(1 + args.repeats):
        for name, (compute_loss, optimizer) in rows.items():
            start = time.perf_counter()
            terms = compute_loss()
            torch.stack(list(terms.values())).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            losses[name] = [term.item() for term in terms.values()]  # Also waits for a GPU.
            seconds[name].append(time.perf_counter() - start)
    if any(max(t) > (1 + LOSS_TOLERANCE) * min(t) for t in zip(*losses.values(), strict=True)):
        raise SystemExit(f"The losses disagree: {losses}")

    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    print(f"{device}, {torch.get_num_threads()} threads, {args.batch_size} shapes a step")
    print(f"{'':<16}{'MSE':>9}{'25 x CD':>9}{'s a step':>10}{'ratio':>8}")
    for name, median in medians.items():
        ratio = median / next(iter(medians.values()))
        mse, chamfer = losses[name]
        print(f"{name:<16}{mse:>9.5f}{chamfer:>9.4f}{median:>10.2f}{ratio:>8.2f}")


if __name__ == "__main__":
    main()
