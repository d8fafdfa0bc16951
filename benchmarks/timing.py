"""Timing several versions of one job in turns, so that they meet the same machine."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.engine.environment import current_device, reuse_freed_memory
from mv3dmae.structures.geometry import normalize


def generated_clouds(count: int, num_points: int) -> Tensor:
    """Return (count, num_points, 3) on the current device."""
    kinds = list(RECIPES)
    clouds = (generate_shape(kinds[i % len(kinds)], num_points, i) for i in range(count))
    return torch.stack([torch.from_numpy(normalize(cloud)) for cloud in clouds]).to(
        current_device()
    )


def time_in_turns(
    jobs: Mapping[str, Callable[[], Tensor]], repeats: int
) -> tuple[dict[str, float], dict[str, Tensor]]:
    """Return each job's median seconds after one warm-up, and its last result."""
    reuse_freed_memory()  # As in training. It speeds up the baselines too.
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    results = {}
    for _ in range(1 + repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            results[name] = job().detach().float().cpu()  # Also waits for a GPU.
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}, results


def report(seconds: Mapping[str, float], batch_size: int) -> None:
    """Print each time, and its ratio to the first."""
    print(f"{current_device()}, {torch.get_num_threads()} threads, {batch_size} shapes a step")
    for name, value in seconds.items():
        print(f"{name:<16}{value:>9.3f} s{value / next(iter(seconds.values())):>8.2f}x")
