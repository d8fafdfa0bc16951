"""Whether two surfaces coincide down to small details, once one is laid on the other."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from .registration import SAME_SPREAD, Cloud, Motion

# Lengths are in a `Cloud`'s unit, which is about half the shape's radius.
# A flat shape's details are no higher than it is thick, so its tolerance is finer.
TOLERANCE, FINEST_TOLERANCE = 0.025, 0.005
# The share of a surface that may lie further off than that, beyond what sampling alone explains.
STRAY_SHARE = 0.002
# A sample stands for a disc of so many spacings, and a probe looks among so many discs.
DISC_SPACINGS, DISCS = 3.0, 6
PROBE_SHARE = 0.25
POLISHED_POINTS, POLISH_STEPS, DAMPING = 768, 4, 1e-3
# After polishing, so many stray points on that sample rule a motion out without the full check.
HOPELESS_SHARE = 0.015
# A nearly round shape with fewer strays than this is spun until some of them land.
NEAR_SHARE, SPUN_POINTS, SPINS = 0.12, 24, np.radians(np.arange(4, 360, 4))


class Samples(NamedTuple):
    """Points (N, 3) of a shape in a random order, with normals (N, 3) if it is dense enough."""

    points: np.ndarray
    normals: np.ndarray | None


class Sheet:
    """Some of a shape's samples as discs in its `Cloud`'s frame, and the others as probes."""

    def __init__(self, samples: Samples, cloud: Cloud) -> None:
        count = int(PROBE_SHARE * len(samples.points))
        self.probes, self.centres = np.split(cloud.place(samples.points), [count])
        self.normals = None if samples.normals is None else (samples.normals @ cloud.frame)[count:]
        self.tree = KDTree(self.centres, balanced_tree=False)
        own = self.probes[:POLISHED_POINTS]
        self.reach = DISC_SPACINGS * self.tree.query(own)[0].mean()
        self.tolerance = np.clip(cloud.signature[0], FINEST_TOLERANCE, TOLERANCE)
        alike = np.diff(cloud.signature[:3]) < SAME_SPREAD
        self.round_axes = np.eye(3)[[alike[1], alike.all(), alike[0]]]
        self.noise: dict[int, float] = {}

    def misses(self, points: np.ndarray) -> np.ndarray:
        """Mark the points (M, 3) that are off the surface."""
        distances, near = self.tree.query(points, range(1, min(DISCS, self.tree.n) + 1))
        heights = np.zeros_like(distances)
        if self.normals is not None:
            heights = np.einsum(
                "mkc,mkc->mk", points[:, None] - self.centres[near], self.normals[near]
            )
        beyond = (np.sqrt((distances**2 - heights**2).clip(0)) - self.reach).clip(0)
        return np.hypot(heights, beyond).min(1) > self.tolerance

    def allowed(self, count: int, least: float) -> float:
        """Return the share of so many probes of an equal surface that may miss this one."""
        if count not in self.noise:  # Its own probes miss too, by chance.
            self.noise[count] = self.misses(self.probes[:count]).mean()
        noise = self.noise[count]
        return least + 1.5 * noise + 3 * (noise / count) ** 0.5


def coincide(a: Sheet, b: Sheet, motion: Motion) -> bool:
    """Polish a motion from `a` to `b`, and say whether each then lies wholly on the other."""
    sample = a.probes[:POLISHED_POINTS]
    for spins in (True, False):
        matrix, shift = _polished(sample, b, motion.matrix, motion.shift)
        off = b.misses(sample @ matrix + shift)
        if off.mean() <= b.allowed(len(sample), HOPELESS_SHARE) and _wholly(a, b, matrix, shift):
            return True
        if not (spins and len(b.round_axes) and 0 < off.mean() < NEAR_SHARE):
            break
        if (spin := _landing_spin(sample[off][:SPUN_POINTS] @ matrix + shift, b)) is None:
            break
        motion = Motion(motion.misfit, matrix @ spin, shift @ spin)
    return False


def same_points(a: np.ndarray, b: np.ndarray, motion: Motion) -> bool | None:
    """Return None unless clouds (N, 3) and (M, 3) share their points; else if they are mirrored.

    Both are in their principal axes, so one of the axes' signs lays them together, or `motion`.
    """
    flips = [Motion(0, np.diag(signs), np.zeros(3)) for signs in product((1, -1), repeat=3)]
    tree = KDTree(b)
    for tried in sorted([*flips, motion], key=lambda tried: tried.mirrors):
        if np.mean(tree.query(a @ tried.matrix + tried.shift)[0] > FINEST_TOLERANCE) < NEAR_SHARE:
            return tried.mirrors
    return None


def _wholly(a: Sheet, b: Sheet, matrix: np.ndarray, shift: np.ndarray) -> bool:
    ways = ((a.probes @ matrix + shift, b), ((b.probes - shift) @ np.linalg.inv(matrix), a))
    return all(on.misses(moved).mean() <= on.allowed(len(moved), STRAY_SHARE) for moved, on in ways)


def _landing_spin(strays: np.ndarray, target: Sheet) -> np.ndarray | None:
    """Find a turn (3, 3) about a round axis that puts most of some points (M, 3) on the target."""
    turns = (target.round_axes[:, None] * SPINS[:, None]).reshape(-1, 3)
    spins = Rotation.from_rotvec(turns).as_matrix()
    left = target.misses((strays @ spins).reshape(-1, 3)).reshape(len(spins), -1).mean(1)
    return spins[left.argmin()] if left.min() < 0.5 else None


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
