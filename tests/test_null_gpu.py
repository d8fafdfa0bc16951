"""torch's CUDA build, DDP, NCCL and Inductor, on a stand-in for a GPU that computes nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
import torch

NULL_GPU = tiny.ROOT / "tests" / "null_gpu"
pytestmark = pytest.mark.skipif(
    not (sys.platform == "linux" and shutil.which("g++") and str(torch.version.cuda)[:3] == "13."),
    reason="needs g++ and a CUDA 13 build of torch",
)


@pytest.mark.parametrize(
    "selection",
    [
        [NULL_GPU / "checks.py", "-k", "compiles"],
        [NULL_GPU / "checks.py", "-k", "not compiles"],
        # Those of the real GPU's tests that need no values.
        [tiny.ROOT / "tests" / "test_cuda.py", "-k", "usable or default_run or no_matrix"],
    ],
    ids=["compiled", "eager", "cuda_check"],
)
def test_the_cuda_path(selection, monkeypatch):
    monkeypatch.setenv("NULL_GPU_PYTHON", sys.executable)
    checks = [*selection, "-q", "-p", "no:cacheprovider"]
    run = subprocess.run(
        [NULL_GPU / "python", "-m", "pytest", *checks], capture_output=True, text=True, check=False
    )
    assert run.returncode == 0 and "skipped" not in run.stdout, run.stdout + run.stderr


def test_a_gpu_that_torch_has_no_kernels_for_is_refused():
    v100 = {"PYTHON": NULL_GPU / "python", "NULL_GPU_PYTHON": sys.executable, "NULL_GPU_SM": "70"}
    process = tiny.start("dist_train.sh", tiny.write_config(tiny.SWIN), 4, **v100)
    output = tiny.finish(process, ok=False)
    assert "no kernels for this null GPU (compute capability 7.0)" in output and "cu126" in output


def test_an_old_driver_stops_the_run_unless_cpus_are_asked_for():
    build = ["gcc", "-shared", "-fPIC", NULL_GPU / "old_driver.c", "-o", "libcuda.so.1"]
    subprocess.run(build, check=True)
    config, driver = tiny.write_config(tiny.SWIN), {"LD_LIBRARY_PATH": Path.cwd()}
    process = tiny.start("dist_train.sh", config, 1, CUDA_VISIBLE_DEVICES="0", **driver)
    output = tiny.finish(process, ok=False)
    assert all(words in output for words in ("supports CUDA 12.4", "580 or later", "cu126"))
    assert not any(Path().glob("run/*.pth"))
    tiny.finish(tiny.start("train.py", config, CUDA_VISIBLE_DEVICES="", **driver))
    assert Path("run/epoch_1.pth").exists()
