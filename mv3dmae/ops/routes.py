"""Which of an operator's versions can serve: numba's, Triton's, or torch's own operations."""

import os
import shutil
import sysconfig
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

Search = Callable[..., Tensor]


@torch.compiler.assume_constant_result
def is_exporting() -> bool:
    """Ask outside the trace, because torch 2.11's Dynamo answers yes in any compiled graph."""
    return torch.compiler.is_exporting()


def index_operator(name: str, exported: Search) -> Callable[[Search], Search]:
    """Make a search one node of a compiled graph, and `exported` in an exported one.

    The search maps a tensor (B, M, 3), other arguments and k to indices (B, M, k), or (B, k) if it
    takes no others.
    """

    def decorate(search: Search) -> Search:
        operator = torch.library.custom_op(f"mv3dmae::{name}", search, mutates_args=())

        @operator.register_fake
        def shape(first: Tensor, *rest: Any) -> Tensor:
            rows = first.shape[:2] if len(rest) > 1 else first.shape[:1]
            return first.new_empty(*rows, rest[-1], dtype=torch.long)

        def route(*arguments: Any) -> Tensor:
            if is_exporting():
                return exported(*arguments)
            return (operator if torch.compiler.is_compiling() else search)(*arguments)

        return route

    return decorate


def runs_kernels(tensor: Tensor) -> bool:
    """Say whether the numba kernels can serve; a traced graph needs torch's own operations."""
    return tensor.device.type == "cpu" and not torch.compiler.is_compiling()


def gpu_kernels(tensor: Tensor) -> Any:
    """Return the module of Triton kernels if they can serve, else None."""
    usable = tensor.is_cuda and has_triton()
    return import_module("mv3dmae.ops.triton_kernels") if usable else None


@cache
def has_triton() -> bool:
    """Triton builds its launcher on first use, for which it needs a C compiler and Python.h."""
    if os.environ.get("MV3DMAE_TRITON") == "0":
        return False
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    header = Path(sysconfig.get_path("include"), "Python.h")
    recent = torch.cuda.is_available() and torch.cuda.get_device_capability() >= (8, 0)
    return bool(recent and compiler and header.exists() and find_spec("triton"))
