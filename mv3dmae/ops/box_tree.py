"""Exact nearest neighbours in a tree of boxes whose nodes are as wide as a few vector registers.

Points are ordered by distance and then by index. Squared distances are compared by their bits,
which order as they do, so that both tests fit one integer comparison.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import cached_jit

WIDTH = 32
NO_POINT = np.int32(2**31 - 1)
GRID_SAMPLES, CROWD = 64, 512
# The rows of a list of candidates.
BITS, ROW = 0, 1
# From so many neighbours, their reach is guessed. `SLACK` adds about half to a float's bits.
MIN_GUESSED, SLACK, INFINITY = 8, 9 << 19, 0x7F800000
inline = numba.njit(inline="always")
lowest_bit: Any = trailing_zeros


class BoxTree(NamedTuple):
    """A cloud (N, 3) along a Z-order curve, in L leaves under I inner nodes; the root is last.

    Attributes:
        grid: (4,), the curve's low corner and side.
        keys: (N,), each point's place on the curve above its index, in order.
        lows, highs: (L + I, 3, WIDTH), the corners of each node's children. A leaf's are points.
        firsts: (L + I, WIDTH), the least index in each child.
        children: (L + I,), each node's first child; -1 for a leaf.
    """

    cloud: np.ndarray
    grid: np.ndarray
    keys: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    firsts: np.ndarray
    children: np.ndarray


def build_tree(cloud: np.ndarray) -> BoxTree:
    """Take finite, contiguous float32 points (N, 3)."""
    grid = _grid(cloud)
    keys = curve_order(cloud, grid)
    return BoxTree(cloud, grid, keys, *_nodes(cloud, keys))


def curve_order(points: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return keys (N,), each a point's cell above its index, along the curve."""
    keys = _keys(points, grid)
    keys.sort()  # NumPy's sort is vectorised, and numba's is not.
    cells = keys >> 32
    # A far cluster may fill one cell, which then gets a curve of its own.
    for cell in set(cells[CROWD:][cells[CROWD:] == cells[:-CROWD]][::CROWD].tolist()):
        crowd = keys[slice(*cells.searchsorted([cell, cell + 1]))]
        if len(crowd) < len(points):
            members = points[crowd.astype(np.int32)]
            crowd[:] = crowd[curve_order(members, _grid(members)).astype(np.int32)]
    return keys


@cached_jit
def _grid(cloud: np.ndarray) -> np.ndarray:
    """Span the bulk of a cloud, so that a stray point cannot crowd the rest into one cell."""
    grid, step = np.zeros(4), -(-len(cloud) // GRID_SAMPLES)
    for axis in range(3):
        sample = np.sort(cloud[::step, axis].astype(np.float64))
        trim = len(sample) // 16
        grid[axis] = (sample[trim] + sample[-1 - trim]) / 2
        grid[3] = max(grid[3], 2 * (sample[-1 - trim] - sample[trim]), 1e-30)
    grid[:3] -= grid[3] / 2
    return grid


@cached_jit
def _keys(points: np.ndarray, grid: np.ndarray) -> np.ndarray:
    keys, scale = np.empty(len(points), np.int64), 1024 / grid[3]
    for row in range(len(points)):
        key = np.int64(0)
        for axis in range(3):
            cell = np.int64(min(max((points[row, axis] - grid[axis]) * scale, 0.0), 1023.0))
            # Spread ten bits to every third place.
            cell = (cell | cell << 16) & 0x030000FF
            cell = (cell | cell << 8) & 0x0300F00F
            cell = (cell | cell << 4) & 0x030C30C3
            key |= ((cell | cell << 2) & 0x09249249) << axis
        keys[row] = key << 32 | row
    return keys


@cached_jit
def _nodes(cloud: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, ...]:
    leaves = level = total = -(-len(cloud) // WIDTH)
    while level > 1:
        level = -(-level // WIDTH)
        total += level
    lows = np.full((total, 3, WIDTH), np.inf, np.float32)
    highs = np.full((total, 3, WIDTH), -np.inf, np.float32)
    firsts, children = np.full((total, WIDTH), NO_POINT), np.full(total, -1)
    for place in range(len(cloud)):
        leaf, slot = place // WIDTH, place % WIDTH
        firsts[leaf, slot] = row = np.int32(keys[place])
        for axis in range(3):
            lows[leaf, axis, slot] = highs[leaf, axis, slot] = cloud[row, axis]
    start, end = 0, leaves
    while end < total:
        for child in range(start, end):
            node, slot = end + (child - start) // WIDTH, (child - start) % WIDTH
            children[node] = child - slot
            for i in range(WIDTH):
                firsts[node, slot] = min(firsts[node, slot], firsts[child, i])
                for axis in range(3):
                    lows[node, axis, slot] = min(lows[node, axis, slot], lows[child, axis, i])
                    highs[node, axis, slot] = max(highs[node, axis, slot], highs[child, axis, i])
        start, end = end, node + 1
    return lows, highs, firsts, children


@inline
def _squared_bits(dx: Any, dy: Any, dz: Any) -> Any:
    return np.float32(dx * dx + dy * dy + dz * dz).view(np.int32)


@inline
def _precedes(bits: Any, row: Any, other_bits: Any, other_row: Any) -> Any:
    return np.int32(bits - np.int32(row < other_row)) < other_bits


@inline
def _keep_best(found: Any, count: int, best: Any) -> None:
    """Put the first k of `count` candidates in order. Counting vectorises, and never branches."""
    k = best.shape[1] - 1  # The last place takes those that lose.
    for i in range(count, count + WIDTH):
        found[BITS, i] = found[ROW, i] = NO_POINT
    for i in range(count):
        bits, row, rank = found[BITS, i], found[ROW, i], np.int32(0)
        for block in range((count + WIDTH - 1) // WIDTH):
            for j in range(WIDTH):
                at = np.uint64(block * WIDTH + j)
                ahead = _precedes(found[BITS, at], found[ROW, at], bits, row)
                rank = np.int32(rank + np.int32(ahead))
        place = np.uint64(min(rank, k))
        best[BITS, place], best[ROW, place] = bits, row


@inline
def _with_bit(mask: Any, bit: int, value: Any) -> Any:
    return np.uint32(mask | np.uint32(np.uint32(value) << np.uint32(bit)))


@inline
def _without_lowest(mask: Any) -> Any:
    return np.uint32(mask & np.uint32(mask - np.uint32(1)))


@inline
def _safe_limit(cloud: Any, keys: Any, place: int, query: Any, best: Any) -> Any:
    """Any k points bound a search: the last query's, or those beside this one on the curve."""
    k, (x, y, z) = best.shape[1] - 1, query
    start, by_last, by_curve = max(min(place - k // 2, len(keys) - k), 0), 0, 0
    for i in range(k):
        a, b = np.uint64(best[ROW, i]), np.uint64(np.uint32(keys[start + i]))
        by_last = max(by_last, _squared_bits(cloud[a, 0] - x, cloud[a, 1] - y, cloud[a, 2] - z))
        by_curve = max(by_curve, _squared_bits(cloud[b, 0] - x, cloud[b, 1] - y, cloud[b, 2] - z))
    return np.int32(min(by_last, by_curve))


@inline
def _collect(nodes: Any, query: Any, limit: Any, scratch: Any, floor: Any) -> int:
    """List the points up to `limit` from a query, less some that k others beat, and count them.

    Points nearer than `floor` count as that far, so that only their indices order them.
    """
    lows, highs, firsts, children = nodes
    stack, seen, found, best = scratch
    (x, y, z), k, zero, last = query, best.shape[1] - 1, np.float32(0), NO_POINT
    count, depth, stack[0] = 0, 1, len(children) - 1
    while depth:
        depth -= 1
        node, mask = stack[np.uint64(depth)], np.uint32(0)
        if children[node] >= 0:
            for i in range(WIDTH):
                dx = max(max(lows[node, 0, i] - x, x - highs[node, 0, i]), zero)
                dy = max(max(lows[node, 1, i] - y, y - highs[node, 1, i]), zero)
                dz = max(max(lows[node, 2, i] - z, z - highs[node, 2, i]), zero)
                bits = max(_squared_bits(dx, dy, dz), floor)
                near = _precedes(bits, firsts[node, i], limit, last)
                mask = _with_bit(mask, WIDTH - 1 - i, near)
            while mask:  # The first child goes on top, so that of equal points the first soon win.
                stack[np.uint64(depth)] = children[node] + WIDTH - 1 - np.int64(lowest_bit(mask))
                depth, mask = depth + 1, _without_lowest(mask)
            continue
        for i in range(WIDTH):
            dx, dy, dz = lows[node, 0, i] - x, lows[node, 1, i] - y, lows[node, 2, i] - z
            seen[i] = bits = max(_squared_bits(dx, dy, dz), floor)
            mask = _with_bit(mask, i, _precedes(bits, firsts[node, i], limit, last))
        while mask:
            slot, at = lowest_bit(mask), np.uint64(count)
            found[BITS, at], found[ROW, at] = seen[slot], firsts[node, slot]
            count, mask = count + 1, _without_lowest(mask)
        if count > k + min(WIDTH, 2 * k):
            _keep_best(found, count, best)
            for i in range(k):
                found[BITS, i], found[ROW, i] = best[BITS, i], best[ROW, i]
            count, limit, last = k, best[BITS, k - 1], best[ROW, k - 1]
    return count


@inline
def _scratch(k: int) -> Any:
    found, best = np.empty((2, k + 3 * WIDTH), np.int32), np.empty((2, k + 1), np.int32)
    best[ROW] = np.arange(k + 1)
    return np.empty(8 * WIDTH, np.uint64), np.empty(WIDTH, np.int32), found, best


@cached_jit
def search_tree(
    tree: BoxTree, queries: np.ndarray, order: np.ndarray, squared: np.ndarray, index: np.ndarray
) -> None:
    """Fill `squared` and `index` (M, k), k at most N, for the queries in a run of `curve_order`."""
    k = index.shape[1]
    _, _, found, best = scratch = _scratch(k)
    cloud, keys, nodes, bits = tree.cloud, tree.keys, tree[3:], squared.view(np.int32)
    place = usual = 0
    for key in order:
        asker = np.uint64(np.uint32(key))
        query = queries[asker, 0], queries[asker, 1], queries[asker, 2]
        # Many neighbours reach about as far as the last queries' did. If not, it searches again.
        for attempt in range(0 if k >= MIN_GUESSED else 1, 2):
            limit = np.int32(min(usual + SLACK, INFINITY))
            if attempt:
                while place < len(keys) and keys[place] < key:
                    place += 1
                limit = _safe_limit(cloud, keys, place, query, best)
            count = _collect(nodes, query, limit, scratch, np.int32(0))
            if count >= k:
                break
        _keep_best(found, count, best)
        usual = (usual + best[BITS, k - 1]) // 2 if usual else best[BITS, k - 1]
        for i in range(k):
            bits[asker, i], index[asker, i] = best[BITS, i], best[ROW, i]


@cached_jit
def search_balls(
    tree: BoxTree, queries: np.ndarray, order: np.ndarray, squared: float, index: np.ndarray
) -> None:
    """Fill `index` (M, k) as `ball_query` does, given the radius `squared`."""
    k, inside = index.shape[1], np.int32(np.float32(squared).view(np.int32) - 1)
    _, _, found, best = scratch = _scratch(k)
    for key in order:
        asker = np.uint64(np.uint32(key))
        query = queries[asker, 0], queries[asker, 1], queries[asker, 2]
        count = _collect(tree[3:], query, inside, scratch, max(inside, np.int32(0)))
        _keep_best(found, count, best)
        for i in range(k):
            index[asker, i] = best[ROW, i if i < count else 0] if count else 0
