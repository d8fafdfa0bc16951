"""Telling which labelled files hold the same shape, or scans of the same object."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.cluster.hierarchy import DisjointSet

from mv3dmae.evaluation.section_basis import mean_and_spread
from mv3dmae.ops.registration import Cloud, as_cloud, overlays

from .labelled_shapes import LabelledShapes

# Each file is compared with the nearest few, by a random projection of its feature.
CANDIDATES, PROJECTED_DIMS, CHUNK = 3, 192, 1024
# The pairs are tried from the most alike down, until so many in a row have been different.
PATIENCE = 300
# In spacings, the misfit of the same points, and of two samples of one surface.
SAME_POINTS, SAME_SURFACE = 0.2, 1.12
# A copy also has nearly the same feature. A shape that is laid on its side need not.
SAME_FEATURE = 0.8
SAME_TRAIT = 0.01
# Random points lie this far apart, in the steps of a grid that is as dense.
GRID_SPACING = 0.5


class Relations(NamedTuple):
    """How some files are related.

    Attributes:
        kept: The rows that copy no earlier one of their class.
        groups: (n,), equal for near-copies within a class, which must share a fold.
        conflicts: Pairs of rows with one shape and two classes.
        telling: The sections, size or colour, by which alone two classes' training shapes differ.
    """

    kept: np.ndarray
    groups: np.ndarray
    conflicts: list[tuple[int, int]]
    telling: list[str]


def relate(shapes: LabelledShapes, *, on_grid: bool) -> Relations:
    """Find copies by laying the files that look most alike over each other.

    With `on_grid`, their clouds are the centres of voxels.
    """
    files = shapes.files
    traits = [section for section in shapes.sections if section.needs in ("size", "colour")]

    def differences(i: int, j: int) -> set[str]:
        pair = shapes.features[[i, j]].astype(np.float32)
        known = (section for section in traits if section.known(pair).all())
        return {s.name for s in known if np.ptp(s.values(pair), axis=0).max() > SAME_TRAIT}

    matches = list(_same_surfaces(shapes, GRID_SPACING if on_grid else 1))
    twins = [(i, j) for i, j, exact in matches if exact and files[i].label != files[j].label]
    trained = (pair for pair in twins if all(files[row].split != "test" for row in pair))
    telling = set().union(*(differences(*pair) for pair in trained))

    copies, groups = DisjointSet(range(len(files))), DisjointSet(range(len(files)))
    for i, j, exact in matches:
        a, b = files[i], files[j]
        if a.label != b.label:
            continue
        converted = a.path.with_suffix("") == b.path.with_suffix("")
        if converted or not differences(i, j) & telling:
            groups.merge(i, j)
            if converted or exact:
                copies.merge(i, j)
    return Relations(
        np.sort([min(members) for members in copies.subsets()]),
        np.array([groups[row] for row in range(len(files))]),
        [pair for pair in twins if not differences(*pair)],
        sorted(telling),
    )


def _same_surfaces(shapes: LabelledShapes, share: float) -> Iterator[tuple[int, int, bool]]:
    """Yield pairs of rows with one surface, and whether they even have the same points.

    Misfits are measured in that `share` of a cloud's spacing.
    """

    @lru_cache(4096)
    def cloud(row: int) -> Cloud:
        found = as_cloud(shapes.clouds[row].astype(np.float32))
        return found._replace(spacing=share * found.spacing)

    misses = 0
    for (i, j), cosine in sorted(_lookalikes(shapes).items(), key=lambda item: -item[1]):
        if min(len(shapes.clouds[i]), len(shapes.clouds[j])) < 2:
            continue
        misfit = overlays(cloud(i), cloud(j), mirror=False)[0].misfit
        # One way alone, a part of a shape would pass for the whole.
        if (
            misfit < SAME_SURFACE
            and overlays(cloud(j), cloud(i), mirror=False)[0].misfit < SAME_SURFACE
        ):
            misses = 0
            yield i, j, misfit < SAME_POINTS and cosine > SAME_FEATURE
        elif (misses := misses + 1) == PATIENCE:
            return


def _lookalikes(shapes: LabelledShapes) -> dict[tuple[int, int], float]:
    """Pair each file with its nearest, and its nearest of another class; give their cosines."""
    values = torch.from_numpy(shapes.sections[0].values(shapes.features))
    mean, spread = mean_and_spread(values[:: -(-len(values) // CHUNK)].float(), learnt=True)
    generator = torch.Generator().manual_seed(0)
    projection = torch.randn(len(mean), PROJECTED_DIMS, generator=generator) / spread[:, None]
    rows = torch.cat([(chunk.float() - mean) @ projection for chunk in values.split(CHUNK)])
    # Files that are all one shape have no direction from their mean, and should still be alike.
    rows = F.normalize(F.pad(rows, (0, 1), value=0.3 * PROJECTED_DIMS**0.5), dim=1)
    labels = torch.from_numpy(np.unique([f.label for f in shapes.files], return_inverse=True)[1])
    pairs: dict[tuple[int, int], float] = {}
    for index in torch.arange(len(rows)).split(CHUNK):
        cosines = rows[index] @ rows.T
        cosines[torch.arange(len(index)), index] = -2
        nearest = cosines.topk(min(CANDIDATES, len(rows)))
        foreign = cosines.masked_fill_(labels[index, None] == labels, -2).topk(1)
        scores, places = (
            torch.cat(both, 1).tolist() for both in zip(nearest, foreign, strict=True)
        )
        for i, others, alike in zip(index.tolist(), places, scores, strict=True):
            pairs |= {
                (min(i, j), max(i, j)): c for j, c in zip(others, alike, strict=True) if c > 0
            }
    return pairs
