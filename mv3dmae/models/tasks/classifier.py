"""Shape classification."""

from typing import Any

from torch import Tensor

from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

from .base import Inputs, PartConfig, build_part
from .embedder import Embedder


@MODELS.register_module()
class Classifier(Embedder):
    """An `Embedder` with a head that scores classes.

    Args:
        head: Config of the head.
        **embedder: As for `EncoderTask`.
    """

    new_layers = ("neck", "head")

    def __init__(self, *, head: PartConfig, **embedder: Any) -> None:
        super().__init__(**embedder)
        self.head = build_part(head, in_dims=self.neck.out_dims)

    def tensor(self, inputs: Inputs) -> Tensor:
        """Return float32 logits (B, C)."""
        return self.head(self.embed(inputs))

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        return {"loss_cls": self.head.loss(self.tensor(inputs), self.gather_labels(samples))}

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, score in zip(samples, self.tensor(inputs).softmax(1).cpu(), strict=True):
            sample.pred_score, sample.pred_label = score, int(score.argmax())
        return samples
