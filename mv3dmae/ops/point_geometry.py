"""Numbers that say where a point is in its shape or room, and what the surface does around it."""

import numpy as np
import torch
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from .discs import covariances, nearest
from .sampling import furthest_point_sample

# Shapes have unit radius.
SHAPE_SCALES = (0.04, 0.08, 0.16, 0.32)
SHAPE_ANCHORS, LANDMARKS, GRAPH_NEIGHBOURS = 1024, 32, 10
GEODESIC_QUANTILES = (0.1, 0.25, 0.5, 0.75, 1.0)
# Between pieces that do not touch, the way counts as this many times the straight line.
DETOUR = 1.5
# A ball that touches the surface ignores points this near its tangent plane, which are noise.
BALL_SLACK = 0.015
SHAPE_DIMS = 6 * len(SHAPE_SCALES) + len(GEODESIC_QUANTILES) + 11
PLACE_DIMS = 3

# Rooms are in metres. Each scale takes a point's neighbours among cubes of that side.
ROOM_SCALES, ROOM_NEIGHBOURS = (0.04, 0.1, 0.25), 16
PLAN_CELL, HEIGHT_BINS = 0.1, 10
# A cell of the floor plan is a wall if points fill this share of its height.
WALL_SHARE = 0.6
ROOM_DIMS = 8 * len(ROOM_SCALES) + 2 * HEIGHT_BINS + 7


def shape_geometry(points: np.ndarray) -> np.ndarray:
    """Describe unit-radius points (N, 3) as (N, SHAPE_DIMS + PLACE_DIMS).

    The last numbers are the coordinates. A mirror image along any axis has the same others.
    """
    distances, near = nearest(points, GRAPH_NEIGHBOURS + 1)
    normals = np.linalg.eigh(covariances(points, near))[1][:, :, 0]
    spread = furthest_point_sample(torch.from_numpy(points)[None], min(SHAPE_ANCHORS, len(points)))
    anchors = spread[0].numpy()
    boxed = (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-6) * 2 - 1
    columns = [
        _neighbourhoods(points, normals, points[anchors]),
        _geodesics(points, distances, near, anchors[:LANDMARKS]),
        np.linalg.norm(points, axis=1),
        np.abs(boxed),
        np.abs(normals),
        boxed,
    ]
    return np.column_stack(columns).astype(np.float32)


def _neighbourhoods(points: np.ndarray, normals: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Give the spread of the anchors (M, 3) around each point at each scale, and its thickness."""
    own, others, across = map(torch.from_numpy, (points, anchors, normals))
    squares = torch.cdist(own, others).square_()
    moments = torch.cat([others, (others[:, :, None] * others[:, None]).flatten(1)], dim=1)
    columns = []
    for scale in SHAPE_SCALES:
        weights = (squares * (-0.5 / scale**2)).clamp_min_(-30).exp_()
        counts = weights.sum(1, keepdim=True)
        means, products = (weights @ moments / counts).split([3, 9], dim=1)
        spreads = products.view(-1, 3, 3) - means[:, :, None] * means[:, None]
        offsets = (means - own) / scale
        columns += [
            torch.linalg.eigvalsh(spreads).clamp_min(0).sqrt() / scale,
            offsets.norm(dim=1, keepdim=True),
            (offsets * across).sum(1, keepdim=True).abs(),
            (counts / len(others) + 1e-4).log(),
        ]
    # The largest empty ball on each side: the smaller is inside, and measures the thickness.
    heights = across @ others.T - (across * own).sum(1, keepdim=True)
    bends = [((side * heights - BALL_SLACK) / (squares + 1e-6)).amax(1) for side in (2, -2)]
    columns.append(torch.stack(bends, dim=1).clamp_min(0.5).log().sort(1).values)
    return torch.cat(columns, dim=1).numpy()


def _geodesics(
    points: np.ndarray, distances: np.ndarray, near: np.ndarray, landmarks: np.ndarray
) -> np.ndarray:
    """Summarise each point's ways along the surface to the landmarks, which bending keeps."""
    starts = np.arange(len(points) + 1) * near.shape[1]
    graph = csr_array((distances.ravel() + 1e-9, near.ravel(), starts), shape=(len(points),) * 2)
    ways = dijkstra(graph, directed=False, indices=landmarks)
    straight = np.linalg.norm(points[landmarks, None] - points, axis=2)
    ways = np.where(np.isfinite(ways), ways, DETOUR * straight)
    # Each landmark stands for the surface that is nearest to it.
    shares = np.bincount(ways.argmin(0), minlength=len(landmarks)) / len(points)
    mean = shares @ ways
    quantiles = np.quantile(ways, GEODESIC_QUANTILES, axis=0) / (mean.mean() + 1e-9)
    rank = mean.argsort().argsort() / len(mean)
    return np.column_stack([*quantiles, (mean - mean.min()) / (np.ptp(mean) + 1e-9), rank])


def room_geometry(points: np.ndarray) -> np.ndarray:
    """Describe z-up points (N, 3) in metres as (N, ROOM_DIMS), whichever way the room is turned."""
    floor, ceiling = np.quantile(points[:, 2], (0.005, 0.995))
    heights = points[:, 2] - floor
    shares = (heights / max(ceiling - floor, 1.0)).clip(0, 0.999)
    columns = [heights, ceiling - points[:, 2], shares, _in_plan(points, shares)]
    columns += [_local_planes(points, scale) for scale in ROOM_SCALES]
    return np.column_stack(columns).astype(np.float32)


def _local_planes(points: np.ndarray, scale: float) -> np.ndarray:
    """Fit the cubes of one side near each point, giving (N, 8)."""
    cubes = ((points - points.min(0)) / scale).astype(np.int64)
    _, owners = np.unique(np.ravel_multi_index(cubes.T, cubes.max(0) + 1), return_inverse=True)
    sums = np.column_stack([np.bincount(owners, column) for column in points.T])
    centroids = (sums / np.bincount(owners)[:, None]).astype(np.float32)
    near = nearest(centroids, ROOM_NEIGHBOURS)[1]
    variances, axes = np.linalg.eigh(covariances(centroids, near))
    offsets = (points - centroids[near].mean(1)[owners]) / scale
    off_plane = np.abs((offsets * axes[owners, :, 0]).sum(1))
    fits = np.c_[np.sqrt(variances.clip(0)) / scale, np.abs(axes[:, 2])]
    return np.column_stack([fits[owners], off_plane, offsets[:, 2]])


def _in_plan(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Say what stands above and below each point, and how far the walls are, as (N, 2 H + 4)."""
    x, y = ((points[:, :2] - points[:, :2].min(0)) / PLAN_CELL).astype(int).T + 1
    filled = np.zeros((x.max() + 2, y.max() + 2, HEIGHT_BINS), np.float32)
    filled[x, y, (shares * HEIGHT_BINS).astype(int)] = 1
    around = ndimage.uniform_filter(filled, (5, 5, 1))
    walls = np.argwhere(filled.mean(2) >= WALL_SHARE)
    to_wall = KDTree(walls).query(np.c_[x, y], distance_upper_bound=30)[0].clip(max=30)
    inside = ndimage.binary_fill_holes(ndimage.binary_dilation(filled.any(2)))
    to_edge = ndimage.distance_transform_edt(np.pad(inside, 1))[x + 1, y + 1].clip(max=30)
    enclosed = ndimage.uniform_filter(inside.astype(np.float32), 9, mode="constant")[x, y]
    cover = filled.mean(2)[x, y]
    lengths = np.log1p([to_wall, to_edge])
    return np.column_stack([filled[x, y], around[x, y], *lengths, enclosed, cover])
