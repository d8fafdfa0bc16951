"""Timing a job beside its baseline in turns, so that both meet the same machine."""

import ctypes
import gc
import math
import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode, sdpa_backward_flop_count, sdpa_flop_count

from mv3dmae.datasets.generated import RECIPES, generate_shape
from mv3dmae.engine.environment import current_device, reuse_freed_memory
from mv3dmae.structures.geometry import normalize

Job = Callable[[], Tensor]
# Quick jobs are repeated until this long has passed.
MIN_SECONDS = 1.0


@dataclass
class Comparison:
    """A job and its baselines, each of which returns what must agree.

    Attributes:
        tolerance: The largest difference from a baseline, as a share of its result's norm; None
            if the baselines are other models.
        dtype: That of the job's matrix products.
        shapes: How many it handles at once.
        held_mb: Weights and optimiser state, which each version holds besides its `peak_mb`.
    """

    ours: Job
    baselines: dict[str, Job] = field(default_factory=dict)
    tolerance: float | None = 1e-4
    dtype: torch.dtype = torch.float32
    shapes: int = 1
    held_mb: float = 0.0


def generated_clouds(count: int, num_points: int) -> Tensor:
    """Return (count, num_points, 3) on the current device."""
    kinds = list(RECIPES)
    clouds = (generate_shape(kinds[i % len(kinds)], num_points, i) for i in range(count))
    return torch.stack([torch.from_numpy(normalize(c)) for c in clouds]).to(current_device())


def compare(comparison: Comparison, repeats: int) -> dict[str, Any]:
    """Check that the results agree, and return the times, ratios, memory and share of the peak."""
    reuse_freed_memory()  # As in training. It speeds up the baselines too.
    jobs = {"ours": comparison.ours, **comparison.baselines}
    results = {name: job().detach().double().cpu() for name, job in jobs.items()}
    memory = {name: peak_megabytes(job) for name, job in jobs.items()}
    seconds = time_in_turns(jobs, repeats)
    rate = count_flops(comparison.ours) / seconds["ours"]
    record: dict[str, Any] = {
        "seconds": seconds["ours"],
        "shapes_per_second": comparison.shapes / seconds["ours"],
        "peak_mb": memory["ours"],
        "held_mb": comparison.held_mb,
        "share_of_product_rate": rate / product_rate(comparison.dtype),
        "baselines": {},
    }
    for name in comparison.baselines:
        record["baselines"][name] = {
            "seconds": seconds[name],
            "ratio": seconds[name] / seconds["ours"],
            "peak_mb": memory[name],
        }
        if comparison.tolerance is not None:
            difference = float((results["ours"] - results[name]).norm() / results[name].norm())
            agreement = {"difference": difference, "agrees": difference <= comparison.tolerance}
            record["baselines"][name] |= agreement
    return record


def time_in_turns(jobs: dict[str, Job], repeats: int) -> dict[str, float]:
    """Return each job's median seconds, after one round to warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    end = time.perf_counter() + MIN_SECONDS
    while min(map(len, seconds.values())) <= repeats or time.perf_counter() < end:
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def peak_megabytes(job: Job) -> float:
    """Return the memory that a job takes beyond what is held before it; NaN if unknown."""
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        job()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    if platform.libc_ver()[0] != "glibc":
        return math.nan
    ctypes.CDLL(None).malloc_trim(0)
    before = psutil.Process().memory_info().rss
    job()  # Freed memory stays with the process, so what is resident afterwards is the peak.
    return (psutil.Process().memory_info().rss - before) / 2**20


def count_flops(job: Job) -> int:
    """Count the operations in a job's matrix products, less those inside numba's kernels."""

    def linear(x: torch.Size, *_: Any, out_shape: torch.Size) -> int:
        return 2 * x[-1] * out_shape.numel()

    known = {
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: (
            lambda *shapes, **_: sdpa_flop_count(*shapes[:3])
        ),
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward: (
            lambda *shapes, **_: sdpa_backward_flop_count(*shapes[:4])
        ),
    }
    if torch.backends.mkldnn.is_available():
        packed = (torch.ops.mkldnn._linear_pointwise, torch.ops.onednn.qlinear_pointwise)
        known |= dict.fromkeys(packed, linear)
    with (
        torch.compiler.set_stance("force_eager"),
        FlopCounterMode(display=False, custom_mapping=known) as counter,
    ):
        job()
    return counter.get_total_flops()


@cache
def product_rate(dtype: torch.dtype) -> float:
    """Measure the device's operations a second in one large matrix product."""
    side = 8192 if torch.cuda.is_available() else 2048
    a, b = torch.randn(2, side, side, device=current_device()).to(dtype)
    jobs: dict[str, Job] = {
        "torch": partial(torch._int_mm if dtype == torch.int8 else torch.mm, a, b.T)
    }
    if a.is_cpu and dtype == torch.float32 and torch.backends.mkldnn.is_available():
        jobs["oneDNN"] = partial(torch.ops.mkldnn._linear_pointwise, a, b, None, "none", [], "")
    return 2 * side**3 / min(time_in_turns(jobs, 3).values())
