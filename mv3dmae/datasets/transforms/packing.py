"""The two ends of every pipeline.

A pipeline's `results` hold `points` (N, 3), perhaps with `normals` (N, 3) and `point_labels` (N,),
or else `voxels` (S, S, S). A `frame` (3, 3) records how the points have been turned.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.structures.geometry import TO_Y_UP, normalize

Results = dict[str, Any]
PER_POINT_KEYS = ("points", "normals", "point_labels")
TURNED_KEYS = ("points", "normals", "frame")
Transform = Callable[[Results], Results]


class Augmentation:
    """Marks a transform that only varies the training data, so inference leaves it out."""


def to_model_frame(results: Results, up_axis: str) -> Results:
    """Turn a shape whose `up_axis` points up to y up; centre points and scale them to radius 1."""
    turn = TO_Y_UP[up_axis]
    if "voxels" in results:
        grid = results["voxels"].transpose(np.abs(turn).argmax(0))
        return {"voxels": np.flip(grid, tuple(np.flatnonzero(turn.sum(0) < 0)))}
    return rotate(results | {"points": normalize(results["points"])}, turn)


def rotate(results: Results, matrix: np.ndarray) -> Results:
    """Multiply the points, any normals and any `frame` by a rotation (3, 3)."""
    return results | {key: results[key] @ matrix for key in TURNED_KEYS if key in results}


def run_pipeline(results: Results, steps: Iterable[Transform]) -> Results:
    """Apply transforms in order, naming one that is given the wrong kind of shape."""
    for step in steps:
        try:
            results = step(results)
        except KeyError as error:
            if error.args[0] not in ("points", "voxels"):
                raise
            raise InputError(f"{type(step).__name__} needs {error}, and gets none.") from error
    return results


def keep_points(results: Results, index: np.ndarray) -> Results:
    """Keep the points at `index`, with their normals and labels."""
    return results | {key: results[key][index] for key in PER_POINT_KEYS if key in results}


def pack_inputs(results: Results) -> dict[str, Tensor]:
    """Return a model's `voxels`, or its `points` (N, 3), with normals (N, 6)."""
    if "voxels" in results:
        return {"voxels": torch.from_numpy(results["voxels"].copy())}
    columns = [results[key] for key in ("points", "normals") if key in results]
    return {"points": torch.from_numpy(np.concatenate(columns, axis=1, dtype=np.float32))}
