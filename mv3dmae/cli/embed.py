"""Write a feature vector for each of your shapes."""

import argparse
import zipfile
from pathlib import Path

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.errors import InputError

from .own_files import add_encoder_arguments, check_suffix, listing_failures, note, noting_axes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz")
    add_encoder_arguments(parser, "as the model was tested")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from mv3dmae.apis import Inferencer
    from mv3dmae.apis.zoo import as_embedder
    from mv3dmae.fileio.atomic import atomic_write
    from mv3dmae.fileio.folders import find_shapes

    check_suffix(args.out, ".npz")
    files, target = find_shapes(args.paths), args.out.resolve()
    if target.exists() and not holds_features(target):
        raise InputError(f"{args.out} exists and is not this command's; choose another --out.")
    files = [path for path in files if path.resolve() != target]
    args.out.parent.mkdir(parents=True, exist_ok=True)
    model = Inferencer(
        as_embedder(args.model or DEFAULT_MODEL, args.pose), precision=args.precision
    )
    with listing_failures() as failures:
        samples = noting_axes(model.stream(files, up=args.up, failures=failures))
        features = [(str(sample.path), sample.feature.numpy().copy()) for sample in samples]
        if features:
            paths, vectors = map(np.array, zip(*features, strict=True))
            with atomic_write(args.out) as file:
                np.savez(file, paths=paths, features=vectors)
            note(f"Saved {args.out}: {len(paths)} features of length {vectors.shape[1]}.")


def holds_features(path: Path) -> bool:
    """Say whether replacing a file loses only what this command wrote."""
    if not zipfile.is_zipfile(path):
        return not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) == {"paths.npy", "features.npy"}
