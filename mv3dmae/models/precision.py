"""Choosing between float32, bfloat16 and 8-bit integers."""

from typing import Literal

import torch

from mv3dmae.errors import InputError, check_choice

Precision = Literal["auto", "bf16", "fp32", "int8"]
# Private to torch, so a later release may lack them. Its public layers then serve.
ONEDNN_OPERATORS = {
    "mkldnn": ("_linear_pointwise", "_reorder_linear_weight"),
    "onednn": ("qlinear_prepack", "qlinear_pointwise"),
}
HAS_ONEDNN = "AVX" in torch.backends.cpu.get_cpu_capability() and all(
    hasattr(getattr(torch.ops, space), name)
    for space, names in ONEDNN_OPERATORS.items()
    for name in names
)


def cpu_has_bfloat16() -> bool:
    # Emulated bfloat16, which torch offers on any AVX-512 CPU, is slower than float32.
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def resolve_precision(precision: Precision, device: torch.device) -> Precision:
    """Replace `auto` with `bf16` where the device has it in hardware, else with `fp32`."""
    check_choice("precision", precision, ("auto", "bf16", "fp32", "int8"))
    if precision == "int8" and not (device.type == "cpu" and HAS_ONEDNN):
        raise InputError(
            "int8 is for x86 CPUs with AVX2, and torch's oneDNN operators; use precision auto here."
        )
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if device.type == "cpu" and cpu_has_bfloat16() else "fp32"


@torch.compiler.assume_constant_result
def uses_bfloat16(precision: Precision, device: torch.device) -> bool:
    """Say whether to autocast; around its integer products, `int8` runs as `auto` does."""
    precision = resolve_precision(precision, device)
    return resolve_precision("auto" if precision == "int8" else precision, device) == "bf16"
