"""Linear classifiers for files that have more or less to say."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count

from ..interfaces import Head


@MODELS.register_module()
class FallbackHead(Head):
    """Answer for each shape with the first classifier whose sections it has. `fit` makes these.

    Args:
        in_dims: Length of the feature; filled in by the task.
        num_classes: C.
        flags: For each classifier, the places in the feature that must not be zero. The last
            lists none.
    """

    requires: Tensor

    def __init__(self, *, in_dims: int, num_classes: Count, flags: Sequence[Sequence[int]]) -> None:
        super().__init__()
        if (
            not flags
            or flags[-1]
            or not {f for places in flags for f in places} <= {*range(in_dims)}
        ):
            raise InputError("flags lists places in the feature, and none for the last classifier.")
        self.linear = nn.Linear(in_dims, len(flags) * num_classes)
        requires = torch.zeros(in_dims, len(flags))
        for column, places in enumerate(flags):
            requires[list(places), column] = 1
        self.register_buffer("requires", requires, persistent=False)

    def choose(self, features: Tensor) -> Tensor:
        """Say which classifier (B,) answers for each of features (B, in_dims)."""
        missing = (features == 0).float() @ self.requires
        return (missing == 0).int().argmax(1)

    def forward(self, features: Tensor) -> Tensor:
        """Map (B, in_dims) to logits (B, C)."""
        logits = self.linear(features).unflatten(1, (self.requires.shape[1], -1))
        chosen = self.choose(features)[:, None, None].expand(-1, 1, logits.shape[2])
        return logits.gather(1, chosen)[:, 0]
