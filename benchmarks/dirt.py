"""What scanners add to a z-up cloud (N, 3) at unit radius. Its own points stay first."""

import numpy as np
from numpy.random import Generator


def directions(count: int, rng: Generator) -> np.ndarray:
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def with_strays(points: np.ndarray, rng: Generator) -> np.ndarray:
    """Add 1 to 30 points at 3 to 20 radii."""
    count = int(rng.integers(1, 31))
    return np.r_[points, directions(count, rng) * rng.uniform(3, 20, (count, 1))]


def with_zeros(points: np.ndarray, rng: Generator) -> np.ndarray:
    """Move the shape up to 5 radii from the sensor, and add zeros until a fifth of rows are."""
    moved = points + directions(1, rng) * rng.uniform(0, 5)
    return np.r_[moved, np.zeros((len(points) // 4, 3))]


def with_dense_third(points: np.ndarray, rng: Generator) -> np.ndarray:
    """Measure the third of the points on one side 19 times more, with noise of 0.2 to 2%."""
    along = points @ directions(1, rng)[0]
    again = points[along > np.quantile(along, 2 / 3)].repeat(19, axis=0)
    return np.r_[points, again + rng.normal(0, rng.uniform(0.002, 0.02), again.shape)]


def with_floor(points: np.ndarray, rng: Generator) -> np.ndarray:
    """Add a square 2 to 4 radii wide, of half to twice the points, with noise of up to 1%."""
    count = int(len(points) * rng.uniform(0.5, 2))
    plan = rng.uniform(-1, 1, (count, 2)) * rng.uniform(1, 2)
    heights = rng.normal(points[:, 2].min(), rng.uniform(0, 0.01), count)
    return np.r_[points, np.c_[plan, heights]]


DIRT = {
    "strays": with_strays,
    "zeros": with_zeros,
    "dense third": with_dense_third,
    "floor": with_floor,
}
