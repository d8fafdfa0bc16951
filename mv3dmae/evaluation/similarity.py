"""Ranking a collection of features against a query."""

import numpy as np
import torch
import torch.nn.functional as F

# A collection above this size is compressed to its main directions, found on this many members.
MAX_EXACT = 10_000
COMPRESSED_DIMS = 256
# A small collection says little about its spread, so its statistics are shrunk by this many shapes.
PRIOR_SHAPES = 20
# A power of the variance; 0.5 would whiten the strong directions fully.
DAMPING = 0.35
CHUNK = 4096


class Ranker:
    """Cosine similarity, after damping the directions in which the collection varies most.

    Raw features share a large mean and a few strong directions that say little about a shape.

    Args:
        vectors: The collection's features (n, F).
    """

    def __init__(self, vectors: np.ndarray) -> None:
        rows = torch.from_numpy(vectors)
        sample = rows[:: -(-len(rows) // MAX_EXACT)].float()
        trust = len(sample) / (len(sample) + PRIOR_SHAPES)
        self.mean = trust * sample.mean(0)
        centred = sample - self.mean
        spread = centred.square().mean(0)
        scale = spread.lerp(spread.mean(), 1 - trust).clamp_min(1e-12).rsqrt()
        centred *= scale
        variances, directions = torch.linalg.eigh(centred.T @ centred)
        damped = (variances / variances.mean().clamp_min(1e-30) + 1 / trust) ** -DAMPING
        kept = COMPRESSED_DIMS if len(rows) > MAX_EXACT else len(damped)
        self.projection = (scale[:, None] * directions * damped)[:, -kept:]
        self.rows = torch.cat([self._project(chunk) for chunk in rows.split(CHUNK)])

    def _project(self, vectors: torch.Tensor) -> torch.Tensor:
        return F.normalize((vectors.float() - self.mean) @ self.projection, dim=-1)

    def top(self, vector: np.ndarray, k: int) -> tuple[list[int], list[float]]:
        """Return the places and scores of the `k` members most like `vector` (F,), best first.

        A NaN in `vector` is an unknown number, and counts as the collection's mean.
        """
        query = torch.from_numpy(vector)
        scores = self.rows @ self._project(torch.where(query.isnan(), self.mean, query))
        best = scores.topk(min(k, len(scores)))
        return best.indices.tolist(), best.values.clamp(-1, 1).tolist()
