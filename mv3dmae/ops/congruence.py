"""Whether two surfaces coincide down to small details, once one is laid on the other."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from .registration import Cloud, Motion

# Lengths are in a `Cloud`'s unit, which is about half the shape's radius.
TOLERANCE = 0.025
# The share of a surface that may lie further off than that, beyond what sampling alone explains.
STRAY_SHARE = 0.002
# A sample stands for a disc of so many spacings, and a probe looks among so many discs.
DISC_SPACINGS, DISCS = 3.0, 6
PROBE_SHARE = 0.25
POLISHED_POINTS, POLISH_STEPS, DAMPING = 768, 4, 1e-3
# After polishing, so many stray points on that sample rule a motion out without the full check.
HOPELESS_SHARE = 0.015


class Samples(NamedTuple):
    """Points (N, 3) of a shape in a random order, with normals (N, 3) if it is dense enough."""

    points: np.ndarray
    normals: np.ndarray | None


class Sheet:
    """Some of a shape's samples as discs in its `Cloud`'s frame, and the others as probes.

    Attributes:
        noise: The share of its own probes that miss its discs.
    """

    def __init__(self, samples: Samples, cloud: Cloud) -> None:
        count = int(PROBE_SHARE * len(samples.points))
        self.probes, self.centres = np.split(cloud.place(samples.points), [count])
        self.normals = None if samples.normals is None else (samples.normals @ cloud.frame)[count:]
        self.tree = KDTree(self.centres, balanced_tree=False)
        own = self.probes[:POLISHED_POINTS]
        self.reach = DISC_SPACINGS * self.tree.query(own)[0].mean()
        self.noise = self.strays(self.probes[: 2 * POLISHED_POINTS])

    def strays(self, points: np.ndarray) -> float:
        """Return the share of points (M, 3) that are off the surface."""
        distances, near = self.tree.query(points, range(1, min(DISCS, self.tree.n) + 1))
        heights = np.zeros_like(distances)
        if self.normals is not None:
            heights = np.einsum(
                "mkc,mkc->mk", points[:, None] - self.centres[near], self.normals[near]
            )
        beyond = (np.sqrt((distances**2 - heights**2).clip(0)) - self.reach).clip(0)
        return float(np.mean(np.hypot(heights, beyond).min(1) > TOLERANCE))

    def allowed(self, count: int, least: float) -> float:
        """Return the share of so many probes of an equal surface that may miss this one."""
        return least + 1.5 * self.noise + 3 * (self.noise / count) ** 0.5


def coincide(a: Sheet, b: Sheet, motion: Motion) -> bool:
    """Polish a motion from `a` to `b`, and say whether each then lies wholly on the other."""
    sample = a.probes[:POLISHED_POINTS]
    matrix, shift = _polished(sample, b, motion.matrix, motion.shift)
    if b.strays(sample @ matrix + shift) > b.allowed(len(sample), HOPELESS_SHARE):
        return False
    ways = ((a.probes @ matrix + shift, b), ((b.probes - shift) @ np.linalg.inv(matrix), a))
    return all(on.strays(moved) <= on.allowed(len(moved), STRAY_SHARE) for moved, on in ways)


def _polished(
    points: np.ndarray, target: Sheet, matrix: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take steps of point-to-plane ICP, with scale. A target without normals allows none."""
    if target.normals is None:
        return matrix, shift
    for _ in range(POLISH_STEPS):
        moved = points @ matrix + shift
        near = target.tree.query(moved)[1]
        normals = target.normals[near]
        errors = np.einsum("ij,ij->i", target.centres[near] - moved, normals)
        slopes = np.c_[np.cross(moved, normals), normals, np.einsum("ij,ij->i", moved, normals)]
        weights = 1 / (1 + (errors / (2 * np.median(np.abs(errors)) + TOLERANCE / 10)) ** 2)
        # Damped, since a round shape is free to spin.
        system = (slopes.T * weights) @ slopes + DAMPING * weights.sum() * np.eye(7)
        step = np.linalg.solve(system, (slopes.T * weights) @ errors)
        change = (1 + step[6]) * Rotation.from_rotvec(step[:3]).as_matrix().T
        matrix, shift = matrix @ change, shift @ change + step[3:6]
    return matrix, shift
