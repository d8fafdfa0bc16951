"""Thinning the parts of a scan that are far denser than the rest."""

import numpy as np

from .cells import lengths, occupied_cells

# The density of the median point, over that of the sparsest quarter of the surface, from which a
# scan is uneven. Evenly sampled shapes reach 2 by chance, and 5 with layers of inner faces.
MIN_CONTRAST, SPARSE_AREA = 7.0, 0.25
# This share of the points may be noise in the air, which is no measure of the surface.
NOISE_SHARE = 0.01
SEARCH_STEPS, SEARCH_TOLERANCE = 6, 0.1


def crowded_points(
    points: np.ndarray, *, reach: float, min_points: int = 0, min_density: float = 0.0
) -> np.ndarray:
    """Mark (N,) the points to leave out so that the dense parts match the others.

    Args:
        points: (N, 3), around the origin.
        reach: A point's density is the number of points within this distance.
        min_points, min_density: The cloud, and each part of it, is not thinned below about this.
    """
    crowded = np.zeros(len(points), bool)
    if len(points) <= min_points:
        return crowded
    cells = occupied_cells(points, reach / 2)
    links = cells.links(reach)
    density = cells.counts + links @ cells.counts + links.T @ cells.counts
    median = _quantile(density, cells.counts, 0.5)
    on_surface = density >= _quantile(density, cells.counts, NOISE_SHARE)
    sparse = _quantile(density, on_surface * cells.counts / density, SPARSE_AREA)
    if median < MIN_CONTRAST * sparse or median <= min_density:
        return crowded

    is_dense = density > max(np.sqrt(sparse * median), min_density)
    wanted = max(_quantile(density[~is_dense], cells.counts[~is_dense], 0.5), min_density)
    dense = np.flatnonzero(is_dense[cells.of_point])
    count = (cells.counts * wanted / density)[is_dense].sum()
    count = max(count, min_points - (len(points) - len(dense)))
    crowded[dense] = True
    crowded[dense[_grid_sample(points[dense], count, reach * np.sqrt(np.pi / wanted))]] = False
    return crowded


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(share * totals[-1])]])


def _grid_sample(points: np.ndarray, count: float, side: float) -> np.ndarray:
    """Choose about `count` of points (N, 3), one to a cell; `side` is a guess at the cells' size.

    A random choice would leave holes where a scanner has measured the same spots many times.
    """
    for _ in range(SEARCH_STEPS):
        cells = occupied_cells(points, side)
        excess = len(cells.counts) / count
        if abs(excess - 1) < SEARCH_TOLERANCE:
            break
        side *= np.sqrt(excess)
    # Just off the centroid, from which a cell's only two points would be equally far.
    order = lengths(points - cells.centroids[cells.of_point] - side / 1000).argsort()
    return order[np.unique(cells.of_point[order], return_index=True)[1]]
