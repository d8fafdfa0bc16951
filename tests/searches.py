"""Checks of the point searches against brute force, for Triton's interpreter and for a GPU."""

import torch

from mv3dmae.ops import ball_query, chamfer_distance, furthest_point_sample, knn

# Queries, points and k: one of each, ragged blocks, several blocks, and k above N.
SIZES = [(1, 1, 1), (5, 3, 7), (33, 130, 1), (70, 300, 16), (40, 257, 3)]


def clouds(rows, count, device):
    """Whole coordinates give exact distances, with many ties and duplicates."""
    torch.manual_seed(rows)
    return (torch.randint(-4, 5, (2, n, 3)).float().to(device) for n in (rows, count))


def squared(a, b):
    return (a[:, :, None] - b[:, None]).square().sum(-1)


def check_knn(rows, count, k, device):
    queries, points = clouds(rows, count, device)
    expected = squared(queries, points).sort(stable=True)
    columns = torch.arange(k).clamp_max(count - 1)
    distances, index = knn(queries, points, k)
    assert distances.equal(expected.values[..., columns])
    assert index.equal(expected.indices[..., columns])
    points[0, 0] = torch.nan
    queries[0, 0] = torch.inf
    assert chamfer_distance(queries, points).isfinite().tolist() == [False, True]
    assert knn(queries, points, k)[1].max() < count


def check_chamfer(rows, count, k, device):
    a, b = (torch.randn(2, n, 3, device=device, requires_grad=True) for n in (rows, count))
    ours, matrix = chamfer_distance(a, b), squared(a, b)
    dense = matrix.amin(2).mean(1) + matrix.amin(1).mean(1)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), (a, b)) for x in (ours, dense)))


def check_ball_query(rows, count, k, device):
    queries, points = clouds(rows, count, device)
    for radius in (1, 2, 50):
        found = ball_query(queries, points, radius, k).flatten(0, 1).tolist()
        for row, inside in zip(
            found, (squared(queries, points) < radius**2).flatten(0, 1), strict=True
        ):
            first = inside.nonzero()[:k, 0].tolist() or [0]
            assert row == first + first[:1] * (k - len(first))


def check_sampling(rows, count, k, device):
    _, points = clouds(rows, count, device)
    for cloud, index in zip(points, furthest_point_sample(points, rows).tolist(), strict=True):
        gaps, chosen = squared(cloud[None], cloud[None])[0].cpu().fill_diagonal_(-1), [0]
        while len(chosen) < min(rows, count):
            chosen.append(int(gaps[chosen].amin(0).argmax()))
        assert index == (chosen * rows)[:rows]


CHECKS = (check_knn, check_chamfer, check_ball_query, check_sampling)

if __name__ == "__main__":  # Run with TRITON_INTERPRET=1.
    import sys

    from mv3dmae.ops import triton_kernels

    triton_kernels.MAX_SAMPLE_BLOCK = 128
    for name in ("neighbours", "sampling", "ball_query"):
        sys.modules[f"mv3dmae.ops.{name}"].gpu_kernels = lambda _: triton_kernels
    for check in CHECKS:
        for sizes in SIZES:
            check(*sizes, "cpu")
    print("agreed")
