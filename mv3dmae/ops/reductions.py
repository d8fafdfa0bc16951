"""A maximum that is safe to differentiate in a compiled graph."""

from torch import Tensor


def max_over(values: Tensor, dim: int, *, keepdim: bool = False) -> Tensor:
    """Return the largest of `values` along `dim`.

    The gradient of `amax` is divided by the number of values that equal the maximum. Inductor may
    recompute them in another precision, find none, and divide by zero (pytorch#186799).
    """
    if values.requires_grad:
        return values.max(dim, keepdim).values
    return values.amax(dim, keepdim)
