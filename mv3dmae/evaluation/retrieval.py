"""Scores of a ranking, and what a random ranking would score."""

import numpy as np

RANKS = (1, 5)


def retrieval_metrics(relevant: np.ndarray) -> dict[str, float]:
    """Score rankings in percent.

    Args:
        relevant: (Q, G), true where the shape at that rank has the query's class. Every query
            has at least one.

    Returns:
        `recall@k`, the share of queries with a relevant shape in their top k; `mAP`; and the
        exact expectation of each under random ranking, as `chance/...`.
    """
    from scipy.stats import hypergeom

    size, found = relevant.shape[1], relevant.sum(1)
    ranks = np.arange(1, size + 1)
    scores = {f"recall@{k}": relevant[:, :k].any(1) for k in RANKS}
    scores["mAP"] = (relevant * relevant.cumsum(1) / ranks).sum(1) / found
    for k in RANKS:
        scores[f"chance/recall@{k}"] = hypergeom.sf(0, size, found, min(k, size))
    # A relevant shape at rank r has on average this share of the r - 1 above it relevant too.
    share = ((found - 1) / max(size - 1, 1))[:, None]
    scores["chance/mAP"] = ((1 + (ranks - 1) * share) / ranks).mean(1)
    return {name: 100 * float(np.mean(values)) for name, values in scores.items()}
