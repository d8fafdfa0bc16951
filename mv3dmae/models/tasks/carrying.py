"""Carrying values from the points that a model saw to all of an input's own."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial import KDTree
from torch import Tensor

from mv3dmae.structures import Prepared

NEIGHBOURS = 3
NUMBERS_AT_ONCE = 2**23


def carry_back(values: Tensor, prepared: Prepared) -> Iterator[tuple[Tensor, Tensor]]:
    """From values (M, C) of the seen points, yield runs of valid rows (n,) and theirs (n, C).

    A scan's point takes its cell's. Any other blends its nearest, by inverse squared distance.
    """
    assert prepared.points is not None and prepared.valid is not None
    tree = None if prepared.cells is not None else KDTree(prepared.seen)
    step = NUMBERS_AT_ONCE // values.shape[1]
    for start in range(0, len(prepared.points), step):
        rows = start + np.flatnonzero(prepared.valid[start : start + step])
        if tree is None:
            assert prepared.cells is not None
            yield torch.from_numpy(rows), values[prepared.cells[rows]]
            continue
        ranks = range(1, min(NEIGHBOURS, tree.n) + 1)
        distances, near = map(
            torch.from_numpy, tree.query(prepared.points[rows], ranks, workers=-1)
        )
        weights = F.normalize((distances + 1e-30) ** -2, p=1, dim=1, eps=0).float()
        blended = F.embedding_bag(near, values, mode="sum", per_sample_weights=weights)
        yield torch.from_numpy(rows), blended
