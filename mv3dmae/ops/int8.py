"""A linear layer in 8-bit integers, for inference on an x86 CPU.

Weights have a scale for each output. Inputs have a scale and an offset for each token, found as it
passes, so there is no calibration and no token depends on another.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from .lanes import exp2, lanes, narrow, rank, unrank, widen

OUTPUTS_AT_ONCE = 2**21
# GELU as x * sigmoid(x * (A + B * x * x)), in powers of two; within 5e-4.
GELU_A, GELU_B = np.float32(-2.3022082), np.float32(-0.1029432)


class Int8Linear:
    """Quantised from a weight (D, C) and a bias (D,)."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow.
        top = 127 if torch.cpu._is_vnni_supported() else 63
        self.scales = weight.abs().amax(1).clamp_min(1e-30) / top
        whole = (weight / self.scales[:, None]).round()
        self.packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self.sums, self.bias = whole.sum(1) * self.scales, bias.clone()
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor, dtype: torch.dtype, *, gelu: bool) -> Tensor:
        """Map (..., C) to (..., D) of type `dtype`."""
        rows = x.reshape(-1, x.shape[-1]).contiguous()
        out = torch.empty(len(rows), len(self.bias), dtype=dtype)
        step = max(OUTPUTS_AT_ONCE // len(self.bias), 256)
        for source, target in zip(rows.split(step), out.split(step), strict=True):
            codes, ranges = (
                torch.empty(source.shape, dtype=torch.uint8),
                torch.empty(len(source), 2),
            )
            _quantize(source, codes, ranges)
            products = torch.ops.onednn.qlinear_pointwise(
                codes, 1.0, 0, self.packed, self.scales, self.zero_points,
                None, 1.0, 0, torch.float32, "none", [], "",
            )  # fmt: skip
            _dequantize(products, ranges, self.sums, self.bias, gelu, target)
        return out.view(*x.shape[:-1], -1)


@lanes
def _quantize(rows: np.ndarray, codes: np.ndarray, ranges: np.ndarray) -> None:
    for row in numba.prange(len(rows)):
        values, least, most = rows[row], np.int32(2**31 - 1), np.int32(-(2**31))
        for i in range(len(values)):
            key = rank(widen(values[i]))
            least, most = min(least, key), max(most, key)
        low = unrank(least)
        step = (unrank(most) - low) / np.float32(255) + np.float32(1e-30)
        ranges[row, 0], ranges[row, 1], per_step = step, low, np.float32(1) / step
        for i in range(len(values)):
            codes[row, i] = np.int32((widen(values[i]) - low) * per_step + np.float32(0.5))


@lanes
def _dequantize(
    products: np.ndarray,
    ranges: np.ndarray,
    sums: np.ndarray,
    bias: np.ndarray,
    gelu: bool,
    out: np.ndarray,
) -> None:
    for row in numba.prange(len(products)):
        step, low = ranges[row, 0], ranges[row, 1]
        for i in range(len(bias)):
            y = products[row, i] * step + low * sums[i] + bias[i]
            if gelu:
                power = y * (GELU_A + GELU_B * y * y)
                y /= np.float32(1) + exp2(np.float32(60) if power > np.float32(60) else power)
            out[row, i] = narrow(y, out)
