"""mmdet3d's point transforms in the pipeline of a single shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.scene_support import import_mmdet3d
from mv3dmae.structures.geometry import TO_Y_UP

from .packing import Results, Transform, keep_points
from .points import apply_matrix

# Those that only move or drop points. Others read files, so a stored model may not name them.
POINT_TRANSFORMS = frozenset(
    {"PointSample", "IndoorPointSample", "PointShuffle", "PointsRangeFilter"}
    | {"GlobalRotScaleTrans", "RandomFlip3D", "RandomJitterPoints"}
)


def is_from_mmdet3d(transform: object) -> bool:
    return any(kind.__module__.startswith("mmdet3d.") for kind in type(transform).__mro__)


def is_random_wrapper(transform: object) -> bool:
    """Say whether it is mmcv's `RandomApply` or `RandomChoice`, without importing mmcv."""
    kind = type(transform)
    return kind.__module__ == "mmcv.transforms.wrappers" and kind.__name__.startswith("Random")


def names_a_point_transform(step: Mapping[str, Any]) -> bool:
    if "transforms" in step:  # A pipeline builds those too, whatever they name.
        return False
    scope, _, name = str(step.get("type")).rpartition(".")
    return (scope or step.get("_scope_")) == "mmdet3d" and name in POINT_TRANSFORMS


class Mmdet3dStep:
    """Show a transform the shape as z-up `DepthPoints`, and keep normals and labels in step."""

    def __init__(self, transform: Transform) -> None:
        self.transform = transform
        samples = isinstance(transform, import_mmdet3d("datasets").PointSample)
        self.num_points: int | None = vars(transform)["num_points"] if samples else None

    def __call__(self, results: Results) -> Results:
        structures, name = import_mmdet3d("structures"), type(self.transform).__name__
        # A fourth column follows each point through sampling and shuffling.
        table = np.c_[results["points"] @ TO_Y_UP["z"].T, np.arange(len(results["points"]))]
        scene = {"points": structures.DepthPoints(table, points_dim=4)}
        scene["box_type_3d"] = structures.DepthInstance3DBoxes
        try:
            table = self.transform(scene)["points"].tensor.numpy()
        except (KeyError, TypeError, AssertionError) as error:
            raise InputError(f"{name} needs more than a shape's points ({error}).") from error
        if not len(table):
            raise InputError(f"{name} left no points. A shape is centred, at unit radius.")
        points = table[:, :3] @ TO_Y_UP["z"]
        results = keep_points(results, table[:, 3].astype(int))
        if "normals" in results:
            results = apply_matrix(results, _linear_part(results["points"], points))
        return results | {"points": points}


def _linear_part(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Fit the matrix (3, 3) that moved points (N, 3), since mmdet3d does not turn normals."""
    before, after = before - before.mean(0), after - after.mean(0)
    # Fitted as a change, so that the direction across a flat shape stays as it is.
    return np.eye(3) + np.linalg.lstsq(before, after - before, rcond=1e-4)[0]
