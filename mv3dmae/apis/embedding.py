"""A file of features."""

import zipfile
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.reading import ReadOptions
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.datasets.transforms.loading import Sources
from mv3dmae.engine import ModelBundle
from mv3dmae.errors import InputError, check_suffix
from mv3dmae.fileio.atomic import atomic_write
from mv3dmae.models.precision import Precision
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import UpAxis

from .inferencer import Inferencer, Model, list_inputs
from .point_encoders import all_coloured, point_encoder
from .ranks import features_by_ranks


def embed(
    inputs: Sources,
    out: str | Path,
    *,
    model: Model = DEFAULT_MODEL,
    task: Literal["classes", "parts", "rooms"] = "classes",
    pose: Pose | None = None,
    up: UpAxis | None = None,
    precision: Precision = "auto",
    failures: list[InputError] | None = None,
    **reading: Unpack[ReadOptions],
) -> list[ShapeSample]:
    """Write the arrays `paths` and `features` to an NPZ file, which may replace only such a file.

    For `parts` and `rooms`, `features` has a float16 row for each point or vertex, file after file,
    and `counts` gives each file's number of rows. In a process group, every rank calls this and
    does a share, and rank 0 writes and returns the result.

    Returns:
        Each usable input's `path`, `up`, `left_out` and `feature`.

    Example:
        >>> embed("shapes/chair", "chairs.npz")
        >>> print(np.load("chairs.npz")["features"].shape)
    """
    out = check_suffix(out, ".npz")
    if out.exists() and not _holds_features(out):
        raise InputError(f"{out} exists and is not this command's; choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    target = out.resolve()
    sources = [s for s in list_inputs(inputs) if not isinstance(s, Path) or s.resolve() != target]
    if task == "classes":
        bundle = ModelBundle.open(model).as_embedder(pose)
    else:
        colours = task == "rooms" and all_coloured(sources, reading.get("columns"))
        bundle = point_encoder(task, model, pose=pose or "any", colours=colours)
    encoder = Inferencer(bundle, precision=precision)
    samples = list(features_by_ranks(encoder, sources, failures, up=up, **reading))
    if samples:
        features = [sample.feature.numpy() for sample in samples]
        arrays: dict[str, Any] = {"paths": [str(sample.path) for sample in samples]}
        if task == "classes":
            arrays["features"] = np.array(features)
        else:
            arrays["features"] = np.concatenate(features)
            arrays["counts"] = [len(rows) for rows in features]
        with atomic_write(out) as file:
            np.savez(file, **arrays)
    return samples


def _holds_features(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) - {"counts.npy"} == {"paths.npy", "features.npy"}
