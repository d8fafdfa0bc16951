"""Stopping a run whose GPUs the installed torch cannot use; torch would fall back on the CPUs."""

import ctypes
import os

import torch

from mv3dmae.errors import InputError

# The oldest Linux driver for each major version of CUDA, from NVIDIA's release notes.
OLDEST_DRIVERS = {12: 525, 13: 580}
# From cuInit: success, a stub in place of the driver, and a driver with no device.
NOT_A_FAULT = (0, 34, 100)
CUDA_12_BUILD = (
    "a CUDA 12 build (pip install --force-reinstall torch torchvision "
    "--index-url https://download.pytorch.org/whl/cu126)"
)
USE_CPUS = 'To run on CPUs, set CUDA_VISIBLE_DEVICES="".'


def require_usable_gpu() -> None:
    """Raise if there is an NVIDIA GPU that a CUDA build of torch is meant to use and cannot."""
    if not torch.version.cuda or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    if torch.cuda.is_available():
        _check_kernels()
    else:
        _check_driver(torch.version.cuda)


def _check_driver(cuda: str) -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return  # No driver, so no GPU.
    status = driver.cuInit(0)
    if status not in NOT_A_FAULT:
        raise InputError(
            f"The NVIDIA driver does not start (CUDA error {status}); see nvidia-smi. {USE_CPUS}"
        )
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    major, minor = version.value // 1000, version.value % 1000 // 10
    needed = int(cuda.partition(".")[0])
    if status == 0 and major < needed:
        release = f" ({OLDEST_DRIVERS[needed]} or later)" if needed in OLDEST_DRIVERS else ""
        other_build = f", or {CUDA_12_BUILD}" if major >= 12 else ""
        raise InputError(
            f"The NVIDIA driver supports CUDA {major}.{minor}, and torch {torch.__version__} is "
            f"built for {cuda}. Install a driver for CUDA {needed}{release}{other_build}. "
            f"{USE_CPUS}"
        )


def _check_kernels() -> None:
    """Code for an architecture runs on later ones, so only a GPU older than all is left out."""
    major, minor = torch.cuda.get_device_capability()
    built = [int(name.partition("_")[2].rstrip("af")) for name in torch.cuda.get_arch_list()]
    if 10 * major + minor < min(built, default=0):
        raise InputError(
            f"torch {torch.__version__} has no kernels for this {torch.cuda.get_device_name()} "
            f"(compute capability {major}.{minor}). Install {CUDA_12_BUILD}. {USE_CPUS}"
        )
