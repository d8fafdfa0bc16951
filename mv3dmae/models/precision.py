"""Choosing between bfloat16 and float32."""

from typing import Literal

import torch

from mv3dmae.errors import check_choice

Precision = Literal["auto", "bf16", "fp32"]


def resolve_precision(precision: Precision, device: torch.device) -> Precision:
    """Replace `auto` with `bf16` where the device has it in hardware, else with `fp32`."""
    check_choice("precision", precision, ("auto", "bf16", "fp32"))
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    # Emulated bfloat16, which torch offers on any AVX-512 CPU, is slower than float32.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16" if native else "fp32"
