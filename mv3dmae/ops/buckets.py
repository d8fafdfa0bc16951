"""Points in buckets of near ones. A bucket is scanned in vector lanes, or passed over whole."""

import numba
import numpy as np

from .jit import cached_jit

BUCKET = 128
CELL_BITS = 4


@cached_jit
def _spatial_order(cloud: np.ndarray) -> np.ndarray:
    """Counting-sort points (N, 3) by their cells along a Z-order curve."""
    keys = np.zeros(len(cloud), np.int32)
    for axis in range(3):
        low = np.float64(cloud[:, axis].min())
        scale = (2**CELL_BITS - 1e-3) / max(cloud[:, axis].max() - low, 1e-30)
        for i in range(len(cloud)):
            cell = np.int32((cloud[i, axis] - low) * scale)
            for bit in range(CELL_BITS):
                keys[i] |= (cell >> bit & 1) << (3 * bit + axis)
    ends = np.bincount(keys).cumsum()
    order = np.empty(len(cloud), np.int32)
    for i in range(len(cloud)):
        ends[keys[i]] -= 1
        order[ends[keys[i]]] = i
    return order


@cached_jit
def fill_buckets(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Deal points (N, 3) into K buckets; the last point fills up the last one.

    Returns:
        Coordinates (K, 3, BUCKET), indices (K, BUCKET), and the low and high corners (2, 3, K).
    """
    order, count = _spatial_order(cloud), -(-len(cloud) // BUCKET)
    columns, names = np.empty((count, 3, BUCKET), np.float32), np.empty((count, BUCKET), np.int32)
    box = np.empty((2, 3, count), np.float32)
    for bucket in range(count):
        for slot in range(BUCKET):
            names[bucket, slot] = name = order[min(bucket * BUCKET + slot, len(cloud) - 1)]
            for axis in range(3):
                columns[bucket, axis, slot] = cloud[name, axis]
        for axis in range(3):
            box[0, axis, bucket] = columns[bucket, axis].min()
            box[1, axis, bucket] = columns[bucket, axis].max()
    return columns, names, box


@numba.njit(inline="always")
def squared_gaps(box: np.ndarray, x: float, y: float, z: float, gaps: np.ndarray) -> None:
    """Fill `gaps` (K,) with the least squared distance that each bucket can have from a point."""
    zero = np.float32(0)
    for b in range(len(gaps)):
        dx = max(max(box[0, 0, b] - x, x - box[1, 0, b]), zero)
        dy = max(max(box[0, 1, b] - y, y - box[1, 1, b]), zero)
        dz = max(max(box[0, 2, b] - z, z - box[1, 2, b]), zero)
        gaps[b] = dx * dx + dy * dy + dz * dz


@cached_jit
def find_nearest(
    queries: np.ndarray, cloud: np.ndarray, distances: np.ndarray, index: np.ndarray
) -> None:
    """Fill squared `distances` and `index` (M,) with each query's nearest point.

    Unlike a tree, this stays quick for queries far from the cloud, as early in training.
    """
    columns, names, box = fill_buckets(cloud)
    gaps, squared = np.empty(len(names), np.float32), np.empty(BUCKET, np.float32)
    # Floats from 0 up order as their bits do, and a minimum of integers vectorises.
    gap_bits, bits, winner = gaps.view(np.int32), squared.view(np.int32), 0
    for row in _spatial_order(queries):  # So that the last winner is a good first guess.
        x, y, z = queries[row, 0], queries[row, 1], queries[row, 2]
        squared_gaps(box, x, y, z, gaps)
        best, first = np.int32(2**31 - 1), winner
        for step in range(-1, len(gaps)):
            b = first if step < 0 else step
            if gap_bits[b] >= best or step == first:
                continue
            for i in range(BUCKET):
                dx, dy, dz = columns[b, 0, i] - x, columns[b, 1, i] - y, columns[b, 2, i] - z
                squared[i] = dx * dx + dy * dy + dz * dz
            least = bits[0]
            for i in range(BUCKET):
                least = min(least, bits[i])
            if least < best:
                best, winner, name = least, b, np.int32(len(cloud))
                for i in range(BUCKET):
                    name = min(name, names[b, i] if bits[i] == least else np.int32(len(cloud)))
                index[row] = name
        distances[row] = np.int32(best).view(np.float32)
