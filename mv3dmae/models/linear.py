"""A linear layer that, for inference on a CPU, keeps its weights ready in oneDNN's own layout."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.ops.int8 import Int8Linear
from mv3dmae.ops.lanes import runs_lanes

from .precision import HAS_ONEDNN, cpu_has_bfloat16

# Outside the layers, because packed weights can be neither copied nor pickled.
_ready: WeakKeyDictionary[nn.Module, tuple[object, Any]] = WeakKeyDictionary()


class Linear(nn.Linear):
    """`nn.Linear`, optionally followed by a GELU.

    Attributes:
        int8: Multiply in 8-bit integers during inference.
    """

    int8 = False

    def forward(self, x: Tensor, gelu: bool = False) -> Tensor:
        if runs_lanes(x):
            if self.training or torch.is_grad_enabled():
                _ready.pop(self, None)  # A fused optimiser changes weights and not their version.
            elif (y := self._infer(x, gelu)) is not None:
                return y
        y = F.linear(x, self.weight, self.bias)
        return F.gelu(y) if gelu else y

    def _infer(self, x: Tensor, gelu: bool) -> Tensor | None:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        native = dtype == torch.float32 or (dtype == torch.bfloat16 and cpu_has_bfloat16())
        if not (HAS_ONEDNN and native and x.numel() and self.weight.dtype == torch.float32):
            return None
        if self.int8:
            return self._prepared("int8", Int8Linear)(x, dtype, gelu=gelu)
        weight, bias = self.weight, self.bias
        if dtype == torch.bfloat16:
            weight, bias = self._prepared("bf16", _pack_bfloat16)
        after = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(x.to(dtype), weight, bias, *after)

    def _prepared(self, kind: str, prepare: Callable[[Tensor, Tensor], Any]) -> Any:
        state = [(p.data_ptr(), p.is_inference() or p._version) for p in (self.weight, self.bias)]
        if _ready.get(self, (None,))[0] != (kind, state):
            _ready[self] = (kind, state), prepare(self.weight.detach(), self.bias.detach())
        return _ready[self][1]


def _pack_bfloat16(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    return torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), 1024), bias.bfloat16()
