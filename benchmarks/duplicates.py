"""How many planted copies `duplicates` finds, how many of its groups are false, and how fast.

The data root holds `psb` and `bricks`. `duplicates` reads the files and ignores their features, so
the index here holds none.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from mv3dmae.apis import ShapeIndex, find_duplicates
from mv3dmae.fileio.vector_store import TABLE, Entry, VectorStore

from .surfaces import share

KINDS = ("same faces", "shuffled", "subdivided", "welded", "mirrored", "cloud")
# Welding merges the vertices in each cube of this share of the longest side.
WELD = 1 / 200


def planted(mesh: trimesh.Trimesh, kind: str, rng: np.random.Generator) -> trimesh.Geometry:
    """Make a copy of one kind, at another pose and place, and perhaps in another unit."""
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    if kind == "subdivided":
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)
    if kind == "welded":
        cubes = np.floor(vertices / (WELD * mesh.extents.max()))
        owners = np.unique(cubes, axis=0, return_inverse=True)[1]
        sums = np.column_stack([np.bincount(owners, column) for column in vertices.T])
        vertices, faces = sums / np.bincount(owners)[:, None], owners[faces]
    if kind != "same faces":
        faces = rng.permutation(faces)
    vertices = Rotation.random(rng=rng).apply(vertices * (-1 if kind == "mirrored" else 1))
    vertices = (vertices + mesh.extents * rng.normal(size=3)) * rng.choice([1, 25.4, 0.001])
    copy = trimesh.Trimesh(vertices, faces, process=False)
    if kind == "cloud":
        return trimesh.PointCloud(trimesh.sample.sample_surface(copy, 20_000, seed=rng)[0])
    return copy


def index_of(folder: Path) -> ShapeIndex:
    store = VectorStore.create(folder / TABLE, {"model": "none", "pose": "any"})
    store.put(Entry(path, "", "y", np.zeros(1)) for path in folder.glob("*/*"))
    return ShapeIndex(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", type=Path, default=Path("data"))
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--copies", type=int, default=300)
    parser.add_argument("--total", type=int, default=0, help="add stretched shapes up to this")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    root = args.data_root
    sources = sorted([*root.glob(f"psb/{args.split}/*/*"), *root.glob(f"bricks/*/{args.split}/*")])
    with tempfile.TemporaryDirectory() as name:
        for part in ("sources", "copies", "stretched"):
            Path(name, part).mkdir()
        for number, path in enumerate(sources):
            shutil.copy(path, Path(name, "sources", f"{number}.ply"))
        chosen = rng.choice(len(sources), args.copies, replace=False).tolist()
        kinds = {number: KINDS[place % len(KINDS)] for place, number in enumerate(chosen)}
        for number, kind in kinds.items():
            copy = planted(trimesh.load_mesh(sources[number], process=False), kind, rng)
            suffix = "ply" if kind == "cloud" else rng.choice(["ply", "stl", "glb"])
            copy.export(Path(name, "copies", f"{number}.{suffix}"))
        for number in range(args.total - len(sources) - args.copies):
            mesh = trimesh.load_mesh(sources[number % len(sources)], process=False)
            # Sheared too, or a stretch could equal another, or a turn of the shape.
            mesh.vertices = mesh.vertices @ (np.eye(3) + rng.normal(0, 0.2, (3, 3)))
            mesh.export(Path(name, "stretched", f"s{number}.ply"))
        index, start = index_of(Path(name)), time.perf_counter()
        groups = find_duplicates(index)
        print(f"{len(index.store.stamps())} files in {time.perf_counter() - start:.0f} s")

    stems = [Counter(path.stem for path in group.paths) for group in groups]
    found = {int(stem) for counts in stems for stem, count in counts.items() if count > 1}
    print("planted copies found:", share(number in found for number in kinds))
    for kind in KINDS:
        print(
            f"  {kind}: missed",
            [sources[n].stem for n in kinds if kinds[n] == kind and n not in found],
        )
    print(f"{len(groups)} groups, of which these join different sources, and need a look:")
    for counts in filter(lambda counts: len(counts) > 1, stems):
        print(" ", *(sources[int(stem)] if stem.isdecimal() else stem for stem in counts))


if __name__ == "__main__":
    main()
