"""Shape classification."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from mv3dmae.registry import MODELS
from mv3dmae.structures import Picture, Prepared, ShapeSample

from ..interfaces import Head, Inputs, PartConfig, build_part
from .base import Record
from .embedder import Embedder


@MODELS.register_module()
class Classifier(Embedder):
    """An `Embedder` with a head that scores classes.

    Args:
        head: Config of the head.
        **embedder: As for `Embedder`.
    """

    new_layers = ("neck", "head")
    result_fields = ("pred_label", "pred_score")

    def __init__(self, *, head: PartConfig, **embedder: Any) -> None:
        super().__init__(**embedder)
        self.head = build_part(head, Head, in_dims=self.sections[-1].end)

    def tensor(self, inputs: Inputs) -> Tensor:
        """Return float32 logits (B, C)."""
        return self.head(self.embed(inputs))

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        return {"loss_cls": self.head.loss(self.tensor(inputs), self.gather_labels(samples))}

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, score in zip(samples, self.tensor(inputs).softmax(1).cpu(), strict=True):
            sample.pred_score, sample.pred_label = score, int(score.argmax())
        return samples

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        super().restore(sample, prepared, classes)
        sample.pred_class = classes[sample.pred_label]

    def report(self, record: Record, names: Sequence[str], score_threshold: float) -> Record:
        return {"label": names[record["pred_label"]], "score": max(record["pred_score"])}

    def summarize(self, report: Record) -> str:
        return f"{report['label']} ({report['score']:.2f})"

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        caption, panels = super().picture(sample, classes, score_threshold)
        if "pred_label" in sample:
            caption = f"{caption}\npredicted: {classes[sample.pred_label]}".strip()
        return Picture(caption, panels)
