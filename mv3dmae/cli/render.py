"""Draw the views that a multi-view model sees of your shapes."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mv3dmae.errors import InputError

from .own_files import MODEL_HELP, check_suffix, listing_failures, note

MAX_SHAPES = 50
# Maps a file and the up axis given, if any, to y-up points and the axis used.
Reader = Callable[[Path, Any], tuple[Any, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=f"a file, or a folder of up to {MAX_SHAPES}")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--model", help=f"{MODEL_HELP}; default: the paper's ten depth views")
    parser.add_argument(
        "--up", type=str.lower, choices=("x", "y", "z"), help="default: z (glTF: y)"
    )


def run(args: argparse.Namespace) -> None:
    import torch

    from mv3dmae.fileio.folders import find_shapes
    from mv3dmae.visualization import draw_rows, save_picture
    from mv3dmae.visualization.pictures import as_rgb

    check_suffix(args.out, ".png")
    files = find_shapes([args.path])
    if len(files) > MAX_SHAPES:
        raise InputError(f"{args.path} has {len(files)} shapes, and a picture holds {MAX_SHAPES}.")
    renderer, read = _model_views(args.model) if args.model else _depth_views()
    rows, axes = [], set()
    with listing_failures() as failures, torch.no_grad():
        for path in files:
            try:
                points, up = read(path, args.up)
            except InputError as error:
                failures.append(error)
                continue
            views = renderer(points[None])[0]
            inverted = getattr(renderer, "inverted", [False] * len(views))
            views[inverted] = 1 - views[inverted]
            panels = {f"view {n}": as_rgb(view) for n, view in enumerate(views, 1)}
            rows.append((f"{path.name[-22:]}\n{up} up", panels))
            axes.add(up)
        if rows:
            save_picture(draw_rows(rows), args.out)
            note(f"Saved {args.out}. Read as {' and '.join(sorted(axes))} up.")


def _depth_views() -> tuple[Any, Reader]:
    import torch

    from mv3dmae.datasets import Canonicalize
    from mv3dmae.datasets.transforms.packing import to_model_frame
    from mv3dmae.fileio import GLTF_SUFFIXES, read_points
    from mv3dmae.models import DepthRenderer

    def read(path: Path, up: Any) -> tuple[Any, str]:
        up = up or ("y" if path.suffix.lower() in GLTF_SUFFIXES else "z")
        thinned = Canonicalize(pose="fixed")(to_model_frame({"points": read_points(path)}, up))
        return torch.from_numpy(thinned["points"]), up

    return DepthRenderer(preset="zero-shot"), read


def _model_views(name: str) -> tuple[Any, Reader]:
    from mv3dmae.apis import Inferencer

    inferencer = Inferencer(name, device="cpu")
    renderer = getattr(getattr(inferencer.model, "tokenizer", inferencer.model), "renderer", None)
    if renderer is None:
        raise InputError(f"{name} is not a multi-view model.")

    def read(path: Path, up: Any) -> tuple[Any, str]:
        prepared = inferencer.reader.prepare(path, up)
        return prepared.inputs["points"], prepared.up

    return renderer, read
