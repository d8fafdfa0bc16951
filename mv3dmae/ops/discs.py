"""Oriented discs that close the gaps between a scan's points."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 24
# Discs that reach this many neighbours leave a gap in one place of 20,000 on a random sample.
COVERED_NEIGHBOURS = 10


class Discs(NamedTuple):
    """Float32 unit normals (N, 3), which may point either way, and radii (N,)."""

    normals: np.ndarray
    radii: np.ndarray


def fit_discs(points: np.ndarray) -> Discs:
    """Fit a disc to the surface around each of points (N, 3)."""
    distances, near = nearest(points, NEIGHBOURS)
    spreads = covariances(points, near)
    spreads /= np.trace(spreads, axis1=1, axis2=2)[:, None, None] + 1e-30
    # Averaged once more, or the two sides of a thin sheet would look like gravel.
    around = near[:, ::2]
    normals = np.linalg.eigh(spreads[around].mean(1))[1][:, :, 0]
    radii = distances[:, min(COVERED_NEIGHBOURS, near.shape[1] - 1)][around].mean(1)
    return Discs(normals.astype(np.float32), radii.astype(np.float32))


def nearest(
    points: np.ndarray, count: int, *, queries: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and indices (N, K) of each point's nearest, itself first.

    With `queries`, only so many of the first points ask.
    """
    ranks = range(1, min(count, len(points)) + 1)
    return KDTree(points).query(points[:queries], ranks, workers=1 if queries else -1)


def covariances(points: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Return the covariance (N, 3, 3) of each group `near` (N, K) of points (N, 3)."""
    groups = points[near]
    groups -= groups.mean(1, keepdims=True)
    return groups.mT @ groups / near.shape[1]
