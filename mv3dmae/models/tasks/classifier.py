"""Shape classification."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from mv3dmae.registry import MODELS
from mv3dmae.structures import Picture, Prepared, ShapeSample

from ..interfaces import Head, Inputs, PartConfig, build_part
from .base import Record
from .embedder import Embedder

TOP_CLASSES = 5


@MODELS.register_module()
class Classifier(Embedder):
    """An `Embedder` with a head that scores classes.

    Args:
        head: Config of the head.
        **embedder: As for `Embedder`.
    """

    new_layers = ("neck", "head")
    result_fields = ("pred_label", "pred_score", "novelty")

    def __init__(self, *, head: PartConfig, **embedder: Any) -> None:
        super().__init__(**embedder)
        self.head = build_part(head, Head, in_dims=self.sections[-1].end)

    def tensor(self, inputs: Inputs) -> Tensor:
        """Return float32 logits (B, C)."""
        return self.head(self.embed(inputs))

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        return {"loss_cls": self.head.loss(self.tensor(inputs), self.gather_labels(samples))}

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        logits = self.head(features := self.embed(inputs))
        scores, novelties = logits.softmax(1).cpu(), self.head.novelty(features, logits).tolist()
        for sample, score, novelty in zip(samples, scores, novelties, strict=True):
            sample.pred_score, sample.pred_label = score, int(score.argmax())
            sample.novelty, sample.unknown = novelty, novelty > 1
        return samples

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        super().restore(sample, prepared, classes)
        sample.pred_class = classes[sample.pred_label]

    def report(self, record: Record, names: Sequence[str], score_threshold: float) -> Record:
        ranked = sorted(enumerate(record["pred_score"]), key=lambda item: -item[1])
        top = [{"label": names[label], "score": score} for label, score in ranked[:TOP_CLASSES]]
        return {
            **top[0],
            "top": top,
            "novelty": record["novelty"],
            "unknown": record["novelty"] > 1,
        }

    def summarize(self, report: Record) -> str:
        best = f"{report['label']} ({report['score']:.2f})"
        return f"unknown; the nearest class is {best}" if report["unknown"] else best

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        caption, panels = super().picture(sample, classes, score_threshold)
        if "pred_label" in sample:
            caption = f"{caption}\npredicted: {classes[sample.pred_label]}".strip()
        return Picture(caption, panels)
