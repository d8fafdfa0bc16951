import pytest
import torch

from mv3dmae.ops import furthest_point_sample, interpolate, sampling


@pytest.fixture(params=["cpu", "gpu"], autouse=True)
def either_route(request, monkeypatch):
    if request.param == "gpu":
        monkeypatch.setattr(sampling, "_sample_on_cpu", sampling._sample_batched)


@pytest.mark.parametrize("seed", range(4))
def test_each_sample_is_the_farthest_from_those_before(seed):
    torch.manual_seed(seed)
    points = torch.randn(3, 20 + 9 * seed, 3)
    for cloud, index in zip(points, furthest_point_sample(points, 15), strict=True):
        distances = (cloud[:, None] - cloud).norm(dim=-1)
        assert index[0] == 0
        for step in range(1, 15):
            assert index[step] == distances[index[:step]].amin(0).argmax()


def test_duplicates_come_last_and_too_few_points_repeat():
    points = torch.tensor([[[0.0, 0, 0], [0, 0, 0], [3, 0, 0], [1, 0, 0], [3, 0, 0]]])
    assert furthest_point_sample(points, 7).tolist() == [[0, 2, 3, 1, 4, 0, 2]]
    assert furthest_point_sample(torch.ones(1, 1, 3), 2).tolist() == [[0, 0]]


def test_points_that_are_not_finite_still_give_valid_indices():
    points = torch.randn(1, 9, 3)
    points[0, 2], points[0, 3], points[0, 5] = torch.nan, torch.inf, -torch.inf
    assert sorted(furthest_point_sample(points, 9)[0].tolist()) == list(range(9))


@pytest.mark.parametrize("count", [1, 2, 12])
def test_interpolation_matches_brute_force(count):
    points = torch.randn(2, count, 3)
    queries = torch.cat([torch.randn(2, 9, 3), points, points], dim=1)
    features = torch.randn(2, count, 5, requires_grad=True)
    squared = (queries[:, :, None] - points[:, None]).square().sum(-1)
    weights = (squared.argsort().argsort() < 3) / (squared + 1e-8)
    expected = weights / weights.sum(-1, keepdim=True) @ features
    ours = interpolate(queries, points, features)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(ours[:, -count:], features, rtol=0, atol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), features) for x in (ours, expected)))


@pytest.mark.parametrize("seed", range(3))
def test_buckets_choose_as_the_plain_loop_does_among_many_ties(seed):
    torch.manual_seed(seed)
    points = torch.randint(0, 9, (2, 700, 3)).float() * torch.tensor([1, 2, seed])
    assert furthest_point_sample(points, 700).equal(sampling._sample_batched(points, 700))
