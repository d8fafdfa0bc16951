"""Generated files in the layouts that users bring."""

from pathlib import Path

import numpy as np
import trimesh

from mv3dmae.datasets.convert import convert_s3dis
from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.fileio.voxels import voxelize
from mv3dmae.fileio.voxels import write_voxels as write_grid

KINDS = list(RECIPES)
ROOM_POINTS_PER_M2 = 10_000


def _places(root: Path, count: int, suffix: str) -> list[tuple[str, Path]]:
    """Name files as `CLASS/{train,test}/ID`, a fifth of them for testing."""
    places = []
    for number in range(count):
        turn, kind = divmod(number, len(KINDS))
        folder = root / KINDS[kind] / ("test" if turn % 5 == 4 else "train")
        folder.mkdir(parents=True, exist_ok=True)
        places.append((KINDS[kind], folder / f"{number}{suffix}"))
    return places


def write_shapes(root: Path, count: int, suffix: str, num_points: int) -> None:
    """Write z-up clouds as NPY or PLY files."""
    for seed, (kind, path) in enumerate(_places(root, count, suffix)):
        points = generate_shape(kind, num_points, seed)[:, [2, 0, 1]]
        if suffix == ".npy":
            np.save(path, points)
        else:
            trimesh.PointCloud(points).export(path)


def write_voxels(root: Path, count: int) -> None:
    for seed, (kind, path) in enumerate(_places(root, count, ".binvox")):
        write_grid(voxelize(generate_shape(kind, 4096, seed), 30), path, np.zeros(3), 1.0)


def room(num_points: int, seed: int = 0) -> np.ndarray:
    """Return a floor and a ceiling (N, 6) with colours, whose area grows with their points."""
    rng, side = np.random.default_rng(seed), (num_points / ROOM_POINTS_PER_M2) ** 0.5
    heights = 3.0 * (np.arange(num_points) % 2) + rng.normal(0, 0.01, num_points)
    colours = rng.integers(256, size=(num_points, 3))
    return np.c_[rng.uniform(0, side, (num_points, 2)), heights, colours]


def write_raw_rooms(root: Path, count: int, num_points: int) -> None:
    """Write rooms in the layout of raw S3DIS; the first is in Area 5."""
    for seed in range(count):
        folder = root / f"Area_{1 if seed else 5}" / f"office_{seed}" / "Annotations"
        folder.mkdir(parents=True)
        points = room(num_points, seed)
        for name, part in (("floor", points[::2]), ("ceiling", points[1::2])):
            np.savetxt(folder / f"{name}_1.txt", part, "%.3f %.3f %.3f %d %d %d")


def write_rooms(root: Path, count: int, num_points: int) -> None:
    write_raw_rooms(root / "raw", count, num_points)
    convert_s3dis(root / "raw", root, ["Area_5"])
