"""A cloud as the occupied cells of a grid, so that work follows its area and not its points."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

# A cell's three indices share one integer. Points beyond this fall into the outermost cells.
INDEX_BITS = 21


class Cells(NamedTuple):
    """The occupied cells of a grid.

    Attributes:
        of_point: (N,), each point's cell.
        counts: (M,), the points in each cell.
        centroids: (M, 3).
    """

    of_point: np.ndarray
    counts: np.ndarray
    centroids: np.ndarray

    def links(self, reach: float) -> coo_array:
        """Return the graph (M, M) of cells within `reach` of each other, each pair once."""
        pairs = KDTree(self.centroids).query_pairs(reach, output_type="ndarray")
        return coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(self.counts),) * 2)


def cell_keys(points: np.ndarray, side: float) -> np.ndarray:
    """Number (N,) the cubes that hold points (N, 3), which lie around the origin."""
    keys, half = np.zeros(len(points), np.int64), 2 ** (INDEX_BITS - 1)
    for column in points.T:
        keys <<= INDEX_BITS
        keys += np.rint(column / side).clip(-half, half - 1).astype(np.int64) + half
    return keys


def occupied_cells(points: np.ndarray, side: float) -> Cells:
    """Group points (N, 3), which lie around the origin, into cubes."""
    _, of_point, counts = np.unique(
        cell_keys(points, side), return_inverse=True, return_counts=True
    )
    sums = np.column_stack([np.bincount(of_point, column) for column in points.T])
    return Cells(of_point, counts, sums / counts[:, None])


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Return the norms (N,) of vectors (N, 3), several times as fast as `np.linalg.norm`."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
