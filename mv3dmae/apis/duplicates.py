"""Finding the files of an index that hold the same shape."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from mv3dmae.datasets.same_shapes import read_cloud, same_shape
from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import column_names
from mv3dmae.fileio.index_changes import unit_in
from mv3dmae.fileio.text import METRES
from mv3dmae.ops.registration import Cloud

from .failures import collecting
from .index import ShapeIndex
from .workers import in_parallel

CANDIDATES = 4
# How far two signatures of one shape differ: by meshing, and by one over the root of the samples.
MESHING, SAMPLING = 0.022, 2.2
SAME_SIZE = 0.02


class Duplicates(NamedTuple):
    """Files with one shape.

    Attributes:
        paths: In order of name.
        mirrored: Whether each is the first one's mirror image, which no turn can make of it.
        scales: Each one's true size over the first one's.
    """

    paths: list[Path]
    mirrored: list[bool]
    scales: list[float]

    def marks(self) -> list[str]:
        """Say in words how each differs from the first, if it does."""
        words = (
            ("mirror image" if mirrored else "", f"{scale:g} times the size" if scale != 1 else "")
            for mirrored, scale in zip(self.mirrored, self.scales, strict=True)
        )
        return [", ".join(filter(None, both)) for both in words]

    def report(self) -> dict[str, Any]:
        return self._asdict() | {"paths": list(map(str, self.paths))}


class _File(NamedTuple):
    path: Path
    cloud: Cloud
    slack: float
    size: float


def find_duplicates(
    index: ShapeIndex | str | Path,
    *,
    columns: Sequence[str] | None = None,
    failures: list[InputError] | None = None,
) -> list[Duplicates]:
    """Group an index's files whose surfaces coincide after some turn, mirror and scale.

    It reads the files again, and ignores their features. `columns` names those of tables.
    `failures`, if given, collects the errors of files that cannot be read.

    Example:
        >>> print([group.paths for group in find_duplicates("shapes.index")])
    """
    index = index if isinstance(index, ShapeIndex) else ShapeIndex(index)
    stamps = dict(sorted(index.store.stamps().items()))
    files, names = [], column_names(columns)
    for path, read in zip(
        stamps, in_parallel(read_cloud, [(p, names) for p in stamps], "Reading"), strict=True
    ):
        with collecting(failures):
            if isinstance(read, InputError):
                raise read
            cloud, count, metres = read
            metres = metres or METRES[unit_in(stamps[path][0]) or "mm"]
            files.append(_File(path, cloud, MESHING + SAMPLING / count**0.5, cloud.radius * metres))

    groups, mirrored = DisjointSet(range(len(files))), np.zeros(len(files), bool)
    tried: set[tuple[int, int]] = set()
    # Each round compares groups by their first files, so that many copies cannot crowd out others.
    while pairs := sorted(set(_candidates(files, sorted(map(min, groups.subsets())))) - tried):
        tried.update(pairs)
        jobs = [(*files[i][:2], *files[j][:2], names) for i, j in pairs]
        for (i, j), mirrors in zip(pairs, in_parallel(same_shape, jobs, "Comparing"), strict=True):
            if mirrors is not None and not groups.connected(i, j):
                mirrored[list(groups.subset(j))] ^= mirrored[i] ^ mirrored[j] ^ mirrors
                groups.merge(i, j)
    found = sorted(sorted(members) for members in groups.subsets() if len(members) > 1)
    return [
        Duplicates(
            [files[row].path for row in rows],
            (mirrored[rows] ^ mirrored[rows[0]]).tolist(),
            [_rounded(files[row].size / files[rows[0]].size) for row in rows],
        )
        for rows in found
    ]


def _candidates(files: Sequence[_File], rows: list[int]) -> Iterator[tuple[int, int]]:
    """Pair each of some files with the few others whose signatures could be the same."""
    if len(rows) < 2:
        return
    signatures = np.array([files[row].cloud.signature for row in rows])
    near = KDTree(signatures).query(signatures, range(1, min(CANDIDATES + 1, len(rows)) + 1))[1]
    gaps = np.abs(signatures[near] - signatures[:, None]).max(2)
    for (place, rank), gap in np.ndenumerate(gaps):
        i, j = sorted((rows[place], rows[near[place, rank]]))
        if i != j and gap < max(files[i].slack, files[j].slack):
            yield i, j


def _rounded(scale: float) -> float:
    """Sizes come from samples, so they are good to about 1%."""
    return 1.0 if abs(scale - 1) < SAME_SIZE else float(f"{scale:.3g}")
