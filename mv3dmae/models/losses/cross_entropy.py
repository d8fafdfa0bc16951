"""The loss on labels."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mv3dmae.registry import MODELS

from ..interfaces import Part


@MODELS.register_module()
class CrossEntropyLoss(Part):
    """Mean cross-entropy.

    Args:
        class_weight: One for each class.
        label_smoothing: The share of the target that is spread over all classes.
        loss_weight: The term's weight.
    """

    class_weight: Tensor | None

    def __init__(
        self,
        *,
        class_weight: Sequence[float] | None = None,
        label_smoothing: float = 0.0,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        weights = None if class_weight is None else torch.tensor(class_weight).float()
        self.register_buffer("class_weight", weights, persistent=False)
        self.label_smoothing, self.loss_weight = label_smoothing, loss_weight

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Compare logits (n, C) with labels (n,)."""
        smoothing = self.label_smoothing
        loss = F.cross_entropy(logits, labels, self.class_weight, label_smoothing=smoothing)
        return self.loss_weight * loss
