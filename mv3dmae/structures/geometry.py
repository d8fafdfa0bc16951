"""The frame that models work in: y up, centred, unit radius."""

from collections.abc import Mapping
from itertools import permutations, product
from typing import Any, Literal

import numpy as np

UpAxis = Literal["x", "y", "z"]
# Rotations, never mirrors, that take each axis to y; points are rows.
TO_Y_UP = {
    "x": np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], np.float32),
    "y": np.eye(3, dtype=np.float32),
    "z": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32),
}
# The 24 rotations that take axes to axes; points are rows.
AXIS_TURNS = np.array(
    [
        turn
        for order, signs in product(permutations(range(3)), product((1, -1), repeat=3))
        if np.linalg.det(turn := np.eye(3)[:, order] * signs) > 0
    ]
)


def to_z_up(points: np.ndarray, up: UpAxis) -> np.ndarray:
    """Turn points (N, 3) whose `up` axis points up; z-up ones are returned as they are."""
    return points if up == "z" else points @ (TO_Y_UP[up] @ TO_Y_UP["z"].T)


def normalize(points: np.ndarray) -> np.ndarray:
    """Centre (N, 3) on its centroid and scale it to unit radius, giving float32."""
    centred = points - points.mean(0, dtype=np.float64)
    radius = np.sqrt(np.einsum("ij,ij->i", centred, centred).max())
    return (centred / (radius or 1.0)).astype(np.float32)


def visible_points(inputs: Mapping[str, Any]) -> Any:
    """Return one shape's coordinates (N, 3); for voxels, the centres of the occupied cells."""
    if "voxels" not in inputs:
        return inputs["points"][:, :3]
    grid = inputs["voxels"]
    return ((grid.nonzero() + 0.5) / len(grid) * 2 - 1) / 3**0.5
