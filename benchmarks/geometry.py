"""The geometry operators beside the fastest libraries, on a real scan at three sizes.

It needs the `peers` extra. Each time includes building any tree, on all cores.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import fpsample
import numpy as np
import open3d
import torch
from pykdtree.kdtree import KDTree
from scipy.spatial import KDTree as SciPyTree

from mv3dmae.fileio import read_points
from mv3dmae.ops import ball_query, chamfer_distance, furthest_point_sample, knn

from .timing import time_in_turns

SIZES = (1024, 8192, 50_000)
# The first job is ours. Each returns a number by which their results are compared.
Jobs = dict[str, Callable[[], Any]]


def batch(points: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(points)[None]


def open3d_search(points: np.ndarray) -> Any:
    return open3d.core.nns.NearestNeighborSearch(open3d.core.Tensor.from_numpy(points))


def peer_searches(queries: np.ndarray, points: np.ndarray, k: int) -> Jobs:
    def by_open3d() -> float:
        (search := open3d_search(points)).knn_index()
        return search.knn_search(open3d.core.Tensor.from_numpy(queries), k)[1].numpy().mean()

    return {
        "pykdtree": lambda: KDTree(points).query(queries, k, sqr_dists=True)[0].mean(),
        "SciPy": lambda: np.square(SciPyTree(points).query(queries, k, workers=-1)[0]).mean(),
        "Open3D": by_open3d,
    }


def neighbours(a: np.ndarray, b: np.ndarray, k: int) -> Jobs:
    return {"ours": lambda: knn(batch(a), batch(b), k)[0].numpy().mean(), **peer_searches(a, b, k)}


def chamfer(a: np.ndarray, b: np.ndarray) -> Jobs:
    there, back = peer_searches(a, b, 1), peer_searches(b, a, 1)
    peers = {name: lambda name=name: there[name]() + back[name]() for name in there}
    return {"ours": lambda: chamfer_distance(batch(a), batch(b)).item(), **peers}


def farthest(a: np.ndarray, _: np.ndarray) -> Jobs:
    """Choose a quarter. Starts differ, so the results are compared by their spread."""
    count = len(a) // 4
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(a))
    jobs: Jobs = {"ours": lambda: a[furthest_point_sample(batch(a), count)[0].numpy()].std()}

    def by_fpsample(height: int) -> float:
        return a[fpsample.bucket_fps_kdline_sampling(a, count, height)].std()

    jobs |= {f"fpsample, height {h}": partial(by_fpsample, h) for h in (3, 5, 7, 9)}
    if len(a) <= SIZES[1]:  # It is quadratic.
        jobs["Open3D"] = lambda: np.asarray(cloud.farthest_point_down_sample(count).points).std()
    return jobs


def balls(a: np.ndarray, _: np.ndarray) -> Jobs:
    """Find up to 32 points about a quarter of them. Peers take the nearest; we, the first."""
    centres, k = a[: len(a) // 4], 32
    radius = float(np.median(KDTree(a).query(centres, k)[0][:, -1]))

    def ours() -> float:
        index = ball_query(batch(centres), batch(a), radius, k)[0].numpy()
        return (index != index[:, :1]).sum() + len(index)

    def by_open3d() -> float:
        (search := open3d_search(a)).hybrid_index(radius)
        queries = open3d.core.Tensor.from_numpy(centres)
        return search.hybrid_search(queries, radius, k)[2].numpy().sum()

    def by_pykdtree() -> float:
        return np.isfinite(KDTree(a).query(centres, k, distance_upper_bound=radius)[0]).sum()

    return {"ours": ours, "pykdtree": by_pykdtree, "Open3D": by_open3d}


OPERATORS: dict[str, Callable[[np.ndarray, np.ndarray], Jobs]] = {
    "16 neighbours": lambda a, _: neighbours(a, a, 16),
    "3 neighbours among a quarter": lambda a, b: neighbours(a, b[: len(b) // 4], 3),
    "Chamfer": chamfer,
    "farthest points": farthest,
    "ball query": balls,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="+", type=Path, help="100,000 points or more in all")
    scan = np.concatenate([read_points(path)[:, :3] for path in parser.parse_args().scans])
    scan = np.random.default_rng(0).permutation(scan - scan.mean(0)).astype(np.float32)
    for name, operator in OPERATORS.items():
        for size in SIZES:
            jobs = operator(scan[:size], scan[size : 2 * size])
            results = [float(job()) for job in jobs.values()]
            np.testing.assert_allclose(results, results[0], rtol=0.03)
            # One at a time, since each library's idle threads spin for a while and slow the next.
            seconds = {who: time_in_turns({who: job}, 5)[who] for who, job in jobs.items()}
            ours, best = seconds.pop("ours"), min(seconds, key=seconds.__getitem__)
            print(f"{name}, {size}: {1000 * ours:.2f} ms, {seconds[best] / ours:.1f}x {best}")


if __name__ == "__main__":
    main()
