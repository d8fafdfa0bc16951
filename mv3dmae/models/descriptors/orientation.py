"""Which way a shape stands and faces, judged from its form by a small trained network.

SigLIP has seen objects upright and from the front, and knows them far less well any other way.
`python -m benchmarks.orientation` trains the weights beside this file.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mv3dmae.ops.discs import covariances, nearest
from mv3dmae.structures.geometry import AXIS_TURNS

from .histograms import soft_histogram

WEIGHTS = Path(__file__).with_suffix(".npz")
COARSE_CELLS, FINE_CELLS = 4, 6
NORMAL_NEIGHBOURS = 10
# What a shape would rest on: its points within this share of its radius from a side of its box.
BASE_DEPTH = 0.05


def likeliest_turns(points: np.ndarray) -> np.ndarray:
    """Return turns (6, 3, 3) that may leave squared-up points (N, 3) y up and facing +z.

    Each takes another direction for up, and the likeliest is first.
    """
    ranked = AXIS_TURNS[np.argsort(-score_turns(points), kind="stable")]
    firsts = np.unique(ranked[:, :, 1], axis=0, return_index=True)[1]
    return ranked[np.sort(firsts)]


def score_turns(points: np.ndarray) -> np.ndarray:
    """Return the logits (24,) that each of `AXIS_TURNS` is right for 1,024 squared-up points."""
    weights = _weights()
    hidden = np.maximum(describe_turns(points) @ weights["hidden"] + weights["bias"], 0)
    return hidden @ weights["out"]


def describe_turns(points: np.ndarray) -> np.ndarray:
    """Describe unit-radius points (N, 3) after each of `AXIS_TURNS`, as (24, F).

    A mirror image in x has the same description.
    """
    points = points - (points.min(0) + points.max(0)) / 2
    sides = np.ptp(points, axis=0) + 1e-3
    distances, near = nearest(points, NORMAL_NEIGHBOURS)
    normals = np.linalg.eigh(covariances(points, near))[1][:, :, 0]
    spacing = distances[:, 1].mean() + 1e-4
    mirrored = points[::4] * (1 - 2 * np.eye(3))[:, None]
    asymmetry = np.log(KDTree(points).query(mirrored)[0].mean(1) / spacing + 0.1)

    boxed = points / sides + 0.5
    mass = np.sqrt(_grid(boxed, FINE_CELLS, np.ones(len(points))))
    facing = np.sqrt([_grid(boxed, COARSE_CELLS, normal**2) for normal in normals.T])
    bases = {
        (axis, sign): _base(points, sides, axis, sign) for axis in range(3) for sign in (1, -1)
    }

    rows = []
    for turn in AXIS_TURNS:
        order, signs = np.abs(turn).argmax(0), turn.sum(0).astype(int)
        grids = [_folded(grid, order, signs) for grid in (mass, *facing[order])]
        ends = [bases[order[axis], way * signs[axis]] for axis in (1, 2) for way in (1, -1)]
        centre = (boxed.mean(0) - 0.5)[order] * signs
        rows.append(
            np.r_[
                *grids,
                *(end[order] for end in ends),
                np.log(sides / sides.max() + 0.05)[order],
                asymmetry[order] * 2,
                centre[1:] * 10,
            ]
        )
    return np.array(rows, np.float32)


def _grid(boxed: np.ndarray, cells: int, weights: np.ndarray) -> np.ndarray:
    return soft_histogram(boxed, cells, weights) * cells**3 / len(boxed)


def _folded(grid: np.ndarray, order: np.ndarray, signs: np.ndarray) -> np.ndarray:
    turned = grid.transpose(order)[:, :: signs[1], :: signs[2]]
    return ((turned + turned[::-1])[: len(grid) // 2] / 2).ravel()


def _base(points: np.ndarray, sides: np.ndarray, axis: int, sign: int) -> np.ndarray:
    """Give (3,) how far one end's points spread along each axis; for its own, how many they are."""
    heights = points[:, axis] * sign
    end = points[heights > heights.max() - BASE_DEPTH]
    spread = np.ptp(end, axis=0) / sides
    spread[axis] = np.sqrt(len(end) / len(points))
    return spread * 3


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
