"""Count a model's parameters, and its multiply-accumulates for one shape, scan or block."""

import argparse

from .options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--num-points", type=int, default=1024, help="of a shape")


def run(args: argparse.Namespace) -> None:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    from mv3dmae.datasets.modelnet import MODELNET40
    from mv3dmae.datasets.shapenet_part import PARTS
    from mv3dmae.engine.prepare import fit_head
    from mv3dmae.engine.validation import validate_config
    from mv3dmae.models import VoxelTokenizer
    from mv3dmae.registry import MODELS
    from mv3dmae.structures import ShapeSample

    cfg = read_config(args)
    validate_config(cfg.to_dict())
    # A head's size hardly counts, so the usual benchmarks' stands in and no data is needed.
    fit_head(cfg.model, {"classes": MODELNET40, "parts_per_class": list(PARTS.values())})
    model = MODELS.build(cfg.model).eval().requires_grad_(False)
    model.precision = "fp32"
    tokenizer = getattr(model, "tokenizer", None)
    count = getattr(model, "num_points", args.num_points)
    shape = torch.rand(1, count, getattr(tokenizer, "in_channels", 3))
    if isinstance(tokenizer, VoxelTokenizer):
        shape = torch.ones(1, *[tokenizer.grid_size] * 3)
    # The counter sees inside neither fused attention nor the layers that run without gradients.
    with (
        torch.enable_grad(),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        model(shape, [ShapeSample(gt_label=0)], mode="tensor" if model.takes_scenes else "predict")
    flops = counter.get_flop_counts()
    parts = {f"{type(model).__name__}.{name}": part for name, part in model.named_children()}
    print(f"{'part':<16}{'M parameters':>14}{'GMAC':>10}")
    for path, part in {**parts, "Global": model}.items():
        if parameters := sum(parameter.numel() for parameter in part.parameters()):
            name = "total" if part is model else path.partition(".")[2]
            macs = sum(flops.get(path, {}).values()) / 2
            print(f"{name:<16}{parameters / 1e6:>14.2f}{macs / 1e9:>10.2f}")
