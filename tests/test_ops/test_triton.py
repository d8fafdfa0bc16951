import os
import subprocess
import sys

import pytest
from tiny import ROOT

triton = pytest.importorskip("triton")


def test_the_kernels_match_brute_force_in_the_interpreter():
    env = {**os.environ, "TRITON_INTERPRET": "1", "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, ROOT / "tests" / "searches.py"], env=env)
    assert output.split() == [b"agreed"]


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize(
    ("name", "constants", "warps"),
    [
        ("farthest_kernel", {"BLOCK": 8192}, 32),
        ("nearest_kernel", {"SLOTS": 1}, 4),
        ("nearest_kernel", {"SLOTS": 16}, 4),
        ("ball_kernel", {}, 4),
    ],
)
def test_the_kernels_compile(name, constants, warps, capability):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from mv3dmae.ops import triton_kernels as kernels

    kernel = getattr(kernels, name)
    constants = {"ROWS": kernels.QUERY_BLOCK, "BLOCK": kernels.POINT_BLOCK} | constants
    constants = {key: value for key, value in constants.items() if key in kernel.arg_names}
    kinds = dict.fromkeys(("queries", "points", "nearest"), "*fp32") | {"limit": "fp32"}
    kinds |= dict.fromkeys(("out", "index"), "*i64") | dict.fromkeys(constants, "constexpr")
    source = ASTSource(kernel, {key: kinds.get(key, "i32") for key in kernel.arg_names}, constants)
    built = triton.compile(source, GPUTarget("cuda", capability, 32), {"num_warps": warps})
    assert built.asm["cubin"] and f"sm_{capability}" in built.asm["ptx"]
