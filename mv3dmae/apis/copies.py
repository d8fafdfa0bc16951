"""Telling which labelled files hold the same shape."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from mv3dmae.datasets.class_folders import Labelled

CANDIDATES = 3
# At unit radius: what saving with four digits, and then the canonical grid, can move a point by.
SAME_PLACE = 0.004
# And about the widest gap between two samples of one surface.
SAME_SURFACE = 0.1
SAME_SHARE = 0.9
SAME_TRAIT = 0.01
# Twins in two classes are sought among so many files, of which the most alike are compared.
MAX_COMPARED, MAX_TWINS = 1000, 20


def telling_traits(
    files: Sequence[Labelled],
    clouds: Sequence[np.ndarray],
    features: np.ndarray,
    traits: Mapping[str, np.ndarray],
) -> list[str]:
    """Name the `traits` (n, K), such as size, by which alone some shapes of two classes differ.

    The other arguments are as for `first_of_each_shape`.
    """
    if not (traits and files):
        return []
    rows = np.random.default_rng(0).permutation(len(files))[:MAX_COMPARED]
    labels = np.unique([files[row].label for row in rows], return_inverse=True)[1]
    sample = torch.from_numpy(features[rows] - features[rows].mean(0))
    distances = torch.cdist(sample, sample).numpy()
    distances[labels[:, None] == labels] = np.inf
    closest = distances.min(1).argsort()[:MAX_TWINS]
    pairs = zip(rows[closest], rows[distances[closest].argmin(1)], strict=True)
    twins = [(i, j) for i, j in pairs if _coincide(clouds[i], clouds[j], SAME_PLACE)]
    return [name for name, values in traits.items() if any(_differ(values, *t) for t in twins)]


def first_of_each_shape(
    files: Sequence[Labelled],
    clouds: Sequence[np.ndarray],
    features: np.ndarray,
    traits: Sequence[np.ndarray] = (),
) -> np.ndarray:
    """Mark (n,) the files that copy no earlier one of their class.

    Args:
        files: A name in another format is a copy if it is in the same folder or looks alike.
        clouds: Each file's canonical points (N, 3); nearly the same ones are a copy.
        features: (n, F), to find which files look alike.
        traits: Each (n, K), and NaN where unknown. Files that differ in one are no copies.
    """
    shapes = DisjointSet(range(len(files)))
    first_named: dict[object, int] = {}
    for i, file in enumerate(files):
        shapes.merge(i, first_named.setdefault(file.path.with_suffix(""), i))
    # A name that recurs, such as `model.obj` in a folder for each shape, says nothing.
    uses = Counter((file.path.name, file.label) for file in files)
    for i, j, closest in _lookalikes(files, features):
        a, b = files[i].path, files[j].path
        named_once = all(uses[path.name, files[i].label] == 1 for path in (a, b))
        converted = a.stem == b.stem and named_once and closest
        reach = SAME_SURFACE if converted else SAME_PLACE
        is_variant = not converted and any(_differ(values, i, j) for values in traits)
        if not is_variant and _coincide(clouds[i], clouds[j], reach):
            shapes.merge(i, j)
    return np.isin(np.arange(len(files)), [min(members) for members in shapes.subsets()])


def _lookalikes(files: Sequence[Labelled], features: np.ndarray) -> Iterator[tuple[int, int, bool]]:
    """Yield each file with those of its class that look most like it, the closest marked."""
    from sklearn.neighbors import NearestNeighbors

    by_class = defaultdict(list)
    for i, file in enumerate(files):
        by_class[file.label].append(i)
    for members in by_class.values():
        if count := min(CANDIDATES, len(members) - 1):
            centred = features[members] - features[members].mean(0)
            nearest = NearestNeighbors(n_neighbors=count).fit(centred).kneighbors()[1]
            for (i, rank), j in np.ndenumerate(nearest):
                yield members[i], members[j], rank == 0


def _differ(trait: np.ndarray, i: int, j: int) -> bool:
    return bool(np.abs(trait[i] - trait[j]).max() > SAME_TRAIT)


def _coincide(a: np.ndarray, b: np.ndarray, reach: float) -> bool:
    return _covers(a, b, reach) and _covers(b, a, reach)


def _covers(a: np.ndarray, b: np.ndarray, reach: float) -> bool:
    return bool(len(a)) and np.mean(KDTree(a).query(b[::8])[0] < reach) >= SAME_SHARE
