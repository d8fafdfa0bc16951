"""The check of a Triton kernel's first batch, here on searches that a CPU can run."""

import pytest
import torch

from mv3dmae.errors import TrainingError
from mv3dmae.ops import distances, furthest_point_sample, kernel_checks, knn
from mv3dmae.ops.kernel_checks import are_farthest, are_first_in_ball, are_nearest, checked_by


def first_in_ball(queries, points, limit, k):
    inside = torch.cdist(queries.double(), points.double()).square() < limit
    return torch.arange(points.shape[1]).where(inside, points.shape[1]).sort().values[..., :k]


SEARCHES = {
    "nearest": (are_nearest, lambda *a: knn(*a)[1], lambda q, p: (q, p, 5)),
    "farthest": (are_farthest, furthest_point_sample, lambda q, p: (p, 20)),
    "ball": (are_first_in_ball, first_in_ball, lambda q, p: (q, p, 0.1, 5)),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", SEARCHES)
def test_any_wrong_index_fails_and_ties_pass(name, seed, monkeypatch):
    monkeypatch.setattr(distances, "MAX_PAIRS", 500)
    agrees, search, arrange = SEARCHES[name]
    torch.manual_seed(seed)
    tied = arrange(*(torch.randint(2, (2, n, 3)).float() for n in (9, 40)))
    assert agrees(search(*tied), *tied)
    arguments = arrange(torch.rand(2, 9, 3), torch.rand(2, 40, 3))
    index = search(*arguments)
    assert agrees(index, *arguments)
    place = torch.randint(index.numel(), ())
    for value in range(-1, 42):
        changed = index.clone()
        changed.view(-1)[place] = value
        assert agrees(changed, *arguments) == changed.equal(index)


def test_only_the_first_batch_of_a_kind_is_checked(monkeypatch):
    monkeypatch.setattr(kernel_checks, "passed", set())
    checked = []

    @checked_by(lambda index, points, k: checked.append(k) or k < 9)
    def search(points, k):
        return torch.zeros(1, k)

    for count, k in ((40, 2), (41, 2), (40, 3), (400, 3)):
        search(torch.rand(1, count, 3), k)
    assert checked == [2, 3, 3]
    for _ in range(2):
        with pytest.raises(TrainingError, match=r"search disagrees.*MV3DMAE_TRITON=0"):
            search(torch.rand(1, 40, 3), 9)
