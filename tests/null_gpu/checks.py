"""The CUDA path, as rank 0 of 4. tests/test_null_gpu.py runs this file on the null GPU."""

import ctypes
import gc

import cuda_runs
import pytest
import rehearsal
import shipped
import steps
import tiny
import torch
from torch._dynamo.utils import counters

from mv3dmae.errors import TrainingError
from mv3dmae.models.layers import GroupAttention
from mv3dmae.ops import kernel_checks, knn
from mv3dmae.ops.routes import has_triton

WAITS = ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), "null_gpu_waits")


@pytest.fixture(scope="module", autouse=True)
def first_of_four_ranks():
    rehearsal.play_first_rank(4)


@pytest.mark.parametrize("name", [*steps.TASKS, cuda_runs.SPLATS])
def test_each_task_trains_validates_resumes_tests_and_predicts(name, recwarn):
    first = cuda_runs.train_resume_test_and_predict(name, launcher="pytorch")
    assert isinstance(first.model, torch.nn.parallel.DistributedDataParallel)
    assert not any(type(layer) is torch.nn.BatchNorm1d for layer in first.task.modules())
    assert tiny.read_json("run/result_test.json")["ranks"] == 4
    noise = ("broadcast_buffers", "barrier()")
    assert not [w for w in recwarn if any(word in str(w.message) for word in noise)]


@pytest.mark.parametrize("name", [tiny.MAE, tiny.POINT_CLASSIFIER])
def test_a_default_run_compiles_its_step_and_searches_with_triton(name):
    shipped.with_data(name)
    cfg = cuda_runs.small(name, launcher="pytorch", compile="auto", sync_bn=None, custom_hooks=[])
    cfg.train_dataloader.batch_size = 3
    kernel_checks.passed.clear()
    counters.clear()
    waits = shipped.take_steps(cfg, 3, lambda _: WAITS.value)
    assert has_triton() and counters["stats"]["unique_graphs"] == 1
    assert "search_nearest" in {kernel for kernel, *_ in kernel_checks.passed}
    assert waits[2] == waits[1]


@pytest.mark.parametrize(
    "name",
    [
        tiny.MAE,
        "mv3dmae_vit-base-p16_1xb32-fewshot-150e_modelnet40",
        "simple3d_deit-base-naive-t9_1xb64-steplr-100e_shapenetv2",
        "simple3d_deit-base-group-t9_1xb32-steplr-100e_shapenetv2",
        "simple3d_deit-base-point-td1_1xb64-steplr-300e_shapenetpart",
    ],
)
def test_the_largest_configs_fit_a_40_gb_gpu_with_their_own_batches(name):
    cfg = shipped.with_data(name)
    cfg.update(launcher="pytorch", compile=False)
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    peaks = shipped.take_steps(cfg, 2, lambda _: torch.cuda.max_memory_allocated())
    assert 2**30 < peaks[-1] < 36 * 2**30


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_group_attention_stays_inside_the_launch_grid(dtype):
    tokens = torch.empty(340, 10, 196, 64, device="cuda", dtype=dtype, requires_grad=True)
    GroupAttention(64).to("cuda", dtype)(tokens).sum().backward()
    assert tokens.grad.shape == tokens.shape


def test_a_kernel_that_computes_nothing_stops_the_run(monkeypatch):
    monkeypatch.setattr(kernel_checks, "report_mismatch", rehearsal.REPORT_MISMATCH)
    # Nor does torch compute anything here, so the verdict is drawn on the host.
    monkeypatch.setattr(kernel_checks, "_are_distinct", lambda index, _: index.cpu().diff().all())
    kernel_checks.passed.clear()
    points = torch.rand(1, 50, 3).cuda()
    with pytest.raises(TrainingError, match="search_nearest disagrees"):
        knn(points, points, 4)
