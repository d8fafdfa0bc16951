"""Setting up a process: its device, its peers and its allocator."""

import ctypes
import os
import platform
import subprocess
from datetime import timedelta
from importlib import metadata

import mmengine
import torch
import torch.distributed as dist

from mv3dmae import __version__
from mv3dmae.errors import InputError

# Where each launcher puts the rank, the number of ranks and the rank within the node.
LAUNCHER_VARIABLES = {
    "pytorch": ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    "slurm": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
    "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
}
GLIBC_TRIM_THRESHOLD, GLIBC_MMAP_MAX = -1, -4


def current_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def init_distributed(
    launcher: str, *, backend: str | None = None, timeout: int = 1800, port: int = 29500
) -> None:
    """Join the other ranks: GPUs through `backend`, by default NCCL, and CPUs through gloo."""
    names = LAUNCHER_VARIABLES[launcher]
    if absent := [name for name in names if name not in os.environ]:
        raise InputError(
            f"--launcher {launcher} needs {absent[0]} to be set; see tools/dist_train.sh."
        )
    rank, world_size, local_rank = (int(os.environ[name]) for name in names)
    os.environ["LOCAL_RANK"] = str(local_rank)
    os.environ.setdefault("MASTER_PORT", str(port))
    if "MASTER_ADDR" not in os.environ:
        os.environ["MASTER_ADDR"] = _first_slurm_node() if launcher == "slurm" else "127.0.0.1"
    if on_gpu := torch.cuda.is_available():
        gpus = torch.cuda.device_count()
        if launcher == "pytorch" and local_rank >= gpus:
            raise InputError(f"This node has {gpus} GPUs; start one process for each, at most.")
        torch.cuda.set_device(local_rank % gpus)  # Slurm may show each rank only its own.
    dist.init_process_group(
        (backend or "nccl") if on_gpu else "gloo",  # mmengine's configs all say nccl.
        rank=rank,
        world_size=world_size,
        timeout=timedelta(seconds=timeout),
        device_id=current_device() if on_gpu else None,
    )


def _first_slurm_node() -> str:
    command = ["scontrol", "show", "hostnames", os.environ["SLURM_NODELIST"]]
    return subprocess.check_output(command, text=True).split()[0]


def reuse_freed_memory() -> None:
    """Stop glibc from returning large blocks to the kernel.

    Otherwise every step on a CPU faults its activations in again, page by page.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(GLIBC_MMAP_MAX, 0)
        mallopt(GLIBC_TRIM_THRESHOLD, 2**31 - 1)


def versions() -> dict[str, str]:
    """Return the versions that a figure depends on."""
    found = {name: metadata.version(name) for name in ("torch", "timm", "numpy", "scikit-learn")}
    found["mmengine"] = mmengine.__version__  # It comes under two names.
    return {"mv3dmae": __version__, "python": platform.python_version(), **found}
