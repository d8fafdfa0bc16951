"""Draw the depth views that a multi-view model sees of your shapes."""

import argparse
from pathlib import Path

from mv3dmae.errors import InputError

from .own_files import check_suffix, listing_failures, note

MAX_SHAPES = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=f"a file, or a folder of up to {MAX_SHAPES}")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    parser.add_argument(
        "--up", type=str.lower, choices=("x", "y", "z"), help="default: z (glTF: y)"
    )


def run(args: argparse.Namespace) -> None:
    import numpy as np
    import torch

    from mv3dmae.datasets import Canonicalize
    from mv3dmae.datasets.transforms.packing import to_model_frame
    from mv3dmae.fileio import GLTF_SUFFIXES, read_points
    from mv3dmae.fileio.folders import find_shapes
    from mv3dmae.models import DepthRenderer
    from mv3dmae.visualization import draw_rows, save_picture

    check_suffix(args.out, ".png")
    files = find_shapes([args.path])
    if len(files) > MAX_SHAPES:
        raise InputError(f"{args.path} has {len(files)} shapes, and a picture holds {MAX_SHAPES}.")
    renderer, thin, rows = DepthRenderer(preset="zero-shot"), Canonicalize(pose="fixed"), []
    with listing_failures() as failures:
        for path in files:
            up = args.up or ("y" if path.suffix.lower() in GLTF_SUFFIXES else "z")
            try:
                points = thin(to_model_frame({"points": read_points(path)}, up))["points"]
            except InputError as error:
                failures.append(error)
                continue
            views = renderer(torch.from_numpy(points)[None])[0].clamp(0, 1).numpy()
            panels = {f"view {n}": np.dstack([view] * 3) for n, view in enumerate(views, 1)}
            rows.append((f"{path.name[-22:]}\n{up} up", panels))
        if rows:
            save_picture(draw_rows(rows), args.out)
            note(f"Saved {args.out}. Read as {args.up or 'z (glTF: y)'} up.")
