"""Draw samples of a config's data as the model gets them, with their depth views."""

import argparse
from pathlib import Path

from mv3dmae.errors import InputError

from .options import add_config_arguments, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--phase", choices=("train", "val", "test"), default="train")
    parser.add_argument("--number", type=int, default=8, help="samples, spread over the data")
    parser.add_argument("--out", type=Path, default=Path("samples.png"), metavar="FILE.png")


def run(args: argparse.Namespace) -> None:
    import numpy as np
    import torch
    from mmengine.dataset import pseudo_collate

    from mv3dmae.engine.data import build_loader
    from mv3dmae.engine.validation import validate_config
    from mv3dmae.models.data_preprocessor import ShapePreprocessor
    from mv3dmae.models.renderers.missing_views import render_inputs
    from mv3dmae.registry import MODELS
    from mv3dmae.structures.geometry import visible_points
    from mv3dmae.visualization import draw_samples, save_picture

    cfg = read_config(args)
    validate_config(cfg.to_dict())
    if not cfg.get(f"{args.phase}_dataloader"):
        raise InputError(f"The config has no {args.phase}_dataloader; choose another --phase.")
    if not 1 <= args.number <= 200:
        raise InputError(f"--number must be from 1 to 200, not {args.number}.")
    loader = cfg[f"{args.phase}_dataloader"]
    loader.dataset.setdefault("split", args.phase)
    dataset = build_loader(loader).dataset
    renderer_cfg = cfg.model.get("tokenizer", cfg.model).get("renderer")
    renderer = renderer_cfg and MODELS.build(renderer_cfg)
    samples = []
    for index in np.unique(np.linspace(0, len(dataset) - 1, args.number, dtype=int)).tolist():
        item = dataset[index, index]
        sample = item["data_samples"]
        sample.points = visible_points(item["inputs"])
        if renderer:
            with torch.no_grad():
                inputs = ShapePreprocessor()(pseudo_collate([item]))["inputs"]
                sample.views = render_inputs(renderer, inputs)[0]
        samples.append(sample)
    save_picture(draw_samples(samples, dataset.metainfo["classes"]), args.out)
    print(args.out)
