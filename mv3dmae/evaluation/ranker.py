"""Ranking shapes by all the sections that a query and each member both have."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mv3dmae.structures.sections import POINTS, Section

from .similarity import DAMPING, DampedSpace

# SigLIP's strong directions are meaningful, where those of pooled patches mostly are not.
DESCRIPTOR_DAMPING = 0.1
# The best of a first pass are ranked again, each as the sum of itself and its nearest neighbours.
SHORTLIST, NEIGHBOURS = 400, 5
# In a small collection the nearest are of other kinds, so one counts for each so many members.
MEMBERS_PER_NEIGHBOUR = 20
# The first pass keeps this share of the score, so that a copy still comes before its look-alikes.
DIRECT_SHARE = 0.3
# A query this close to a member is that member, and does not count a second time.
SAME_SHAPE = 0.1
# A section that only some members have is compared once there are this many to centre it.
LEAST_KNOWN = 20
CHUNK = 4096

Ranking = tuple[list[int], list[float]]


class Ranker:
    """The weighted mean of the learnt sections' cosines, less a penalty for each other section.

    Args:
        vectors: The collection's features (n, F).
        sections: Their parts.
        reranks: Whether to rank the best again by their neighbourhoods.
    """

    def __init__(self, vectors: np.ndarray, sections: Sequence[Section], reranks: bool) -> None:
        self.vectors = vectors
        self.sections = [section for section in sections if section.known(vectors).any()]
        self.neighbours = min(NEIGHBOURS, len(vectors) // MEMBERS_PER_NEIGHBOUR) if reranks else 0

    @cached_property
    def _spaces(self) -> dict[Section, DampedSpace]:
        spaces = {}
        for section in filter(lambda section: section.learnt, self.sections):
            values, known = section.values(self.vectors), section.known(self.vectors)
            damping = DAMPING if section.needs == POINTS else DESCRIPTOR_DAMPING
            if known.all():
                spaces[section] = DampedSpace(values, damping)
            elif known.sum() >= LEAST_KNOWN:
                # Centred fully, or the members that have it would all outscore the others.
                spaces[section] = DampedSpace(values[known], damping, prior_shapes=1)
        return spaces

    @cached_property
    def members(self) -> tuple[Tensor, Tensor]:
        """The collection as `project` gives it."""
        starts = range(0, len(self.vectors), CHUNK)
        rows, shares = zip(
            *(self.project(self.vectors[i : i + CHUNK]) for i in starts), strict=True
        )
        return torch.cat(rows), torch.cat(shares)

    def project(self, vectors: np.ndarray) -> tuple[Tensor, Tensor]:
        """Map (m, F) to rows (m, D) and shares (m, S), which `similarities` compares."""
        rows, shares = [], []
        for section, space in self._spaces.items():
            shares.append(torch.from_numpy(section.known(vectors))[:, None] * section.weight**0.5)
            rows.append(space.project(torch.from_numpy(section.values(vectors))) * shares[-1])
        return torch.cat(rows, dim=1), torch.cat(shares, dim=1)

    def top(self, vector: np.ndarray, k: int, *, by_size: bool = False) -> Ranking:
        """Return the places and scores of the `k` members most like `vector` (F,), best first."""
        query = self.project(vector[None])
        penalties = self._penalties(vector, by_size)
        direct = similarities(query, self.members)[0]
        scores, places = (direct - penalties).topk(min(max(k, SHORTLIST), len(direct)))
        if self.neighbours:
            best = places[:SHORTLIST]
            listed = [torch.cat([q, m[best]]) for q, m in zip(query, self.members, strict=True)]
            expanded = _by_neighbourhood(similarities(listed, listed), self.neighbours)
            scores[:SHORTLIST] = expanded.lerp(direct[best], DIRECT_SHARE) - penalties[best]
            scores[SHORTLIST:].clamp_(max=float(scores[:SHORTLIST].min()))
        scores, order = scores.sort(descending=True, stable=True)
        return places[order[:k]].tolist(), scores[:k].clamp(-1, 1).tolist()

    def _penalties(self, vector: np.ndarray, by_size: bool) -> Tensor:
        """Return what each member (n,) loses for another outline, colour or size."""
        penalties = torch.zeros(len(self.vectors))
        for section in self.sections:
            asked = by_size or section.needs != "size"
            if asked and not section.learnt and section.known(vector):
                cosines = cosines_with(section.values(self.vectors), section.values(vector))
                known = torch.from_numpy(section.known(self.vectors))
                # A member without it gains no head start.
                penalties += section.weight * (1 - cosines.where(known, cosines[known].mean()))
        return penalties


def similarities(a: Sequence[Tensor], b: Sequence[Tensor]) -> Tensor:
    """Compare two sets of shapes from `Ranker.project`, giving (m, n)."""
    return (a[0] @ b[0].T) / (a[1] @ b[1].T)


def cosines_with(vectors: np.ndarray, query: np.ndarray) -> Tensor:
    """Compare vectors (n, D) with one (D,), giving (n,)."""
    direction = F.normalize(torch.from_numpy(query).float(), dim=0)
    chunks = torch.from_numpy(vectors).split(CHUNK)
    return torch.cat([F.normalize(chunk.float(), dim=1) @ direction for chunk in chunks])


def _by_neighbourhood(kernel: Tensor, neighbours: int) -> Tensor:
    """From the similarities (1 + M, 1 + M) of a query and M members, score those (M,) anew."""
    nearest, places = kernel[:, 1:].topk(neighbours + 1)
    mixtures = torch.zeros_like(kernel).scatter_(1, places + 1, nearest.clamp_min(0))
    mixtures[0, 0] = ((1 - nearest[0, 0]) / SAME_SHAPE).clamp(0, 1)
    mixed = mixtures @ kernel
    lengths = (mixed * mixtures).sum(1).clamp_min(1e-12).sqrt()
    return (mixtures[1:] @ mixed[0]) / (lengths[1:] * lengths[0])
