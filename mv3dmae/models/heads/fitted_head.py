"""The heads that `fit` makes, which also know when a shape is of none of their classes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count

from ..interfaces import Head
from .classification_head import ClassificationHead

# How much the distance to the class's mean counts, beside that of the scores to a perfect answer.
DISTANCE_WEIGHT = 0.8


def strangeness(scores: Tensor, features: Tensor, means: Tensor, scales: Tensor) -> Tensor:
    """Measure (B,) how far shapes are from the class that they are given.

    Args:
        scores: (B, C), of a ridge classifier that was fitted to ones and zeros.
        features: (B, F).
        means: Each class's (C, F).
        scales: (F,) or (B, F), which standardise the features that the classifier reads.
    """
    best = scores.argmax(1)
    from_perfect = (scores - F.one_hot(best, scores.shape[1])).norm(dim=1)
    return from_perfect + DISTANCE_WEIGHT * ((features - means[best]) * scales).norm(dim=1)


@MODELS.register_module()
class FittedHead(Head):
    """Answer for each shape with the first of P classifiers whose sections it has.

    Args:
        in_dims: Length of the feature; filled in by the task.
        num_classes: C.
        flags: For each classifier, the places in the feature that must not be zero. The last
            lists none.

    Attributes:
        means, scales: (C, F) and (P, F), for `strangeness`.
        gains: (P,), by which each classifier's scores were multiplied to make logits.
        limits: (P,), the strangeness that few held-out shapes exceeded; 0 if none were held out.
    """

    finds_up = True
    requires: Tensor
    means: Tensor
    scales: Tensor
    gains: Tensor
    limits: Tensor

    def __init__(self, *, in_dims: int, num_classes: Count, flags: Sequence[Sequence[int]]) -> None:
        super().__init__()
        in_range = all(0 <= place < in_dims for places in flags for place in places)
        if not flags or flags[-1] or not in_range:
            raise InputError("flags lists places in the feature, and none for the last classifier.")
        self.linear = nn.Linear(in_dims, len(flags) * num_classes)
        requires = torch.zeros(in_dims, len(flags))
        for column, places in enumerate(flags):
            requires[list(places), column] = 1
        self.register_buffer("requires", requires, persistent=False)
        self.register_buffer("means", torch.zeros(num_classes, in_dims))
        self.register_buffer("scales", torch.zeros(len(flags), in_dims))
        self.register_buffer("gains", torch.ones(len(flags)))
        self.register_buffer("limits", torch.zeros(len(flags)))

    def choose(self, features: Tensor) -> Tensor:
        """Say which classifier (B,) answers for each of features (B, in_dims)."""
        missing = (features == 0).float() @ self.requires
        return (missing == 0).int().argmax(1)

    def forward(self, features: Tensor) -> Tensor:
        """Map (B, in_dims) to logits (B, C)."""
        logits = self.linear(features).unflatten(1, (len(self.gains), -1))
        chosen = self.choose(features)[:, None, None].expand(-1, 1, logits.shape[2])
        return logits.gather(1, chosen)[:, 0]

    def novelty(self, features: Tensor, logits: Tensor) -> Tensor:
        chosen = self.choose(features)
        scores = logits / self.gains[chosen, None]
        distance = strangeness(scores, features, self.means, self.scales[chosen])
        limits = self.limits[chosen]
        # With nothing to compare with, it orders the shapes and calls none unknown.
        return distance / torch.where(limits > 0, limits, 1 + distance)


@MODELS.register_module()
class NamesHead(ClassificationHead):
    """A classifier whose logits are SigLIP's for the classes' names.

    Args:
        least_logit: Below this for every name, a shape is none of them.
        in_dims, num_classes: As for `ClassificationHead`.
    """

    finds_up = True

    def __init__(self, *, in_dims: int, num_classes: Count, least_logit: float) -> None:
        super().__init__(in_dims=in_dims, num_classes=num_classes)
        self.least_logit = least_logit

    def novelty(self, features: Tensor, logits: Tensor) -> Tensor:
        return 2 - logits.amax(1) / self.least_logit
