"""A linear layer that, on a CPU, multiplies through oneDNN and keeps its weights ready for it.

On AMD's CPUs with AVX-512, oneDNN's float32 products are twice as fast as torch's, from MKL.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.ops.int8 import Int8Linear
from mv3dmae.ops.lanes import runs_lanes

from .precision import HAS_ONEDNN, cpu_has_bfloat16

MIN_CONVOLVED_PRODUCTS = 2**24
# With only AVX2, MKL's float32 products are the faster, by a quarter.
ONEDNN_FLOAT32 = HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512"


class _Prepared(NamedTuple):
    kind: str
    checksum: Tensor
    weights: Any


# Outside the layers, because packed weights can be neither copied nor pickled.
_ready: WeakKeyDictionary[nn.Module, _Prepared] = WeakKeyDictionary()


class Linear(nn.Linear):
    """`nn.Linear`, optionally followed by a GELU.

    Attributes:
        int8: Multiply in 8-bit integers during inference.
        quantizes: False for a layer that must stay in floating point even then.
    """

    int8 = False
    quantizes = True

    def forward(self, x: Tensor, gelu: bool = False) -> Tensor:
        if runs_lanes(x):
            if self.training or torch.is_grad_enabled():
                _ready.pop(self, None)  # Frees the memory.
            elif (y := self._infer(x, gelu)) is not None:
                return y
        large = runs_lanes(x) and x.numel() * self.out_features > MIN_CONVOLVED_PRODUCTS
        if (
            large
            and ONEDNN_FLOAT32
            and x.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
        ):
            y = self._convolve(x)
        else:
            y = F.linear(x, self.weight, self.bias)
        return F.gelu(y) if gelu else y

    def _convolve(self, x: Tensor) -> Tensor:
        """A 1 x 1 convolution is torch's way to oneDNN with gradients."""
        images = math.gcd(x.shape[:-1].numel(), 16)  # On one thread it takes a batch of 16.
        maps = x.reshape(images, 1, -1, self.in_features).permute(0, 3, 1, 2)
        maps = F.conv2d(maps, self.weight[:, :, None, None], self.bias)
        return maps.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)

    def _infer(self, x: Tensor, gelu: bool) -> Tensor | None:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        native = dtype == torch.float32 or (dtype == torch.bfloat16 and cpu_has_bfloat16())
        if not (HAS_ONEDNN and native and x.numel() and self.weight.dtype == torch.float32):
            return None
        if self.int8 and self.quantizes and self.bias is not None:
            return self._prepared("int8", Int8Linear)(x, dtype, gelu=gelu)
        weight, bias = self.weight, self.bias
        if dtype == torch.bfloat16:
            weight, bias = self._prepared("bf16", _pack_bfloat16)
        elif not ONEDNN_FLOAT32:
            return None
        after: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(x.to(dtype), weight, bias, *after)

    def _prepared(self, kind: str, prepare: Callable[[Tensor, Tensor], Any]) -> Any:
        """Return the weights as `prepare` converts them, converting again if they have changed.

        A write through `.data` leaves no trace on a tensor, so the values themselves are compared:
        by their product with a fixed random vector, which costs one row of the layer's work.
        """
        with torch.autocast("cpu", enabled=False):
            checksum = F.linear(_random_vector(self.in_features), self.weight, self.bias)
        known = _ready.get(self)
        if known is None or known.kind != kind or not known.checksum.equal(checksum):
            known = _ready[self] = _Prepared(kind, checksum, prepare(self.weight, self.bias))
        return known.weights


@cache
def _random_vector(length: int) -> Tensor:
    return 1 + torch.rand(length, generator=torch.Generator().manual_seed(0), device="cpu")


def _pack_bfloat16(weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor | None]:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), 1024)
    return packed, None if bias is None else bias.bfloat16()
