"""A model's parameters and multiply-accumulates."""

from typing import NamedTuple

import torch
from mmengine.config import Config
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from mv3dmae.datasets.modelnet import MODELNET40
from mv3dmae.datasets.shapenet_part import PARTS
from mv3dmae.engine.prepare import fit_head, resolve_config
from mv3dmae.registry import MODELS


class Cost(NamedTuple):
    parameters: int
    macs: int


def count_cost(cfg: Config, num_points: int = 1024) -> dict[str, Cost]:
    """Count each part that has parameters, and the `total`, for one shape, scan or block."""
    config = resolve_config(cfg).model
    # A head's size hardly counts, so the usual benchmarks' stands in and no data is needed.
    fit_head(config, {"classes": MODELNET40, "parts_per_class": list(PARTS.values())})
    task = MODELS.build(config).eval().requires_grad_(False)
    task.precision = "fp32"
    # The counter sees inside neither fused attention nor the layers that run without gradients.
    with (
        torch.enable_grad(),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        task.run_example(num_points)
    flops, costs = counter.get_flop_counts(), {}
    for name, part in (*task.named_children(), ("total", task)):
        path = "Global" if part is task else f"{type(task).__name__}.{name}"
        if parameters := sum(parameter.numel() for parameter in part.parameters()):
            costs[name] = Cost(parameters, sum(flops.get(path, {}).values()) // 2)
    return costs
