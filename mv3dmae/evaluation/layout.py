"""A collection's map, groups and neighbours, from the space in which it is searched."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from .ranker import Ranker, similarities

NEIGHBOURS, REDUCED_DIMS, CHUNK = 8, 50, 1024
MAX_GROUPS = 60


class Layout(NamedTuple):
    """Places (n, 2) from 0 to 1, groups (n,) from the largest down, and neighbours (n, K)."""

    places: np.ndarray
    groups: np.ndarray
    neighbours: np.ndarray


def lay_out(ranker: Ranker) -> Layout:
    """Map a ranker's members with t-SNE, and group them by k-means."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows, shares = ranker.members
    count, neighbours = len(rows), []
    for index in torch.arange(count).split(CHUNK):
        scores = similarities((rows[index], shares[index]), ranker.members)
        scores[torch.arange(len(index)), index] = -torch.inf
        neighbours.append(scores.topk(min(NEIGHBOURS, count - 1)).indices)

    # Only the sections that all have, or the map would first split meshes from scans.
    common = F.normalize(rows[:, (rows != 0).all(0)], dim=1).numpy()
    places, groups = np.c_[np.arange(count), np.arange(count) % 2], np.zeros(count, int)
    if (distinct := len(np.unique(common, axis=0))) > 3:
        reduced = PCA(min(REDUCED_DIMS, *common.shape), random_state=0).fit_transform(common)
        perplexity = min(30, (count - 1) / 3)
        places = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(reduced)
        wanted = min(round((distinct / 2) ** 0.5), MAX_GROUPS)
        groups = KMeans(wanted, random_state=0).fit_predict(reduced)
        groups = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
    places = (places - places.min(0)) / (np.ptp(places, axis=0) + 1e-9)
    return Layout(places, groups, torch.cat(neighbours).numpy())
