"""A label for every point."""

from typing import Any

from mmengine.structures import BaseDataElement
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

from ..data_preprocessor import to_device
from ..heads.part_head import IGNORED_LABEL
from .base import Inputs, PartConfig, build_part
from .encoder_task import EncoderTask


@MODELS.register_module()
class Segmentor(EncoderTask):
    """An encoder whose neck gives point features, and a head that labels them.

    Args:
        head: Config of the head.
        **encoder: As for `EncoderTask`.
    """

    new_layers = ("neck", "head")

    def __init__(self, *, head: PartConfig, **encoder: Any) -> None:
        super().__init__(**encoder)
        self.head = build_part(head, in_dims=self.neck.out_dims)

    def tensor(self, inputs: Inputs, categories: Tensor | None = None) -> Tensor:
        """Return float32 logits (B, N, parts)."""
        with self.autocast():
            tokens = self.tokenizer({**inputs, "categories": categories}, locate_points=True)
            return self.head(
                self.neck(self.backbone(tokens), tokens), inputs["points"][..., :3], categories
            )

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        logits = self.tensor(inputs, self.gather_labels(samples))
        masks = [sample.gt_pts_seg.pts_semantic_mask for sample in samples]
        labels = pad_sequence(masks, batch_first=True, padding_value=IGNORED_LABEL)
        return {"loss_seg": self.head.loss(logits, to_device(labels, logits.device))}

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        categories = self.gather_labels(samples) if all("gt_label" in s for s in samples) else None
        logits = self.tensor(inputs, categories)
        counts = inputs.get("counts", [None] * len(samples))
        for i, (sample, count) in enumerate(zip(samples, counts, strict=True)):
            category = None if categories is None else categories[[i]]
            labels = self.head.predict(logits[[i], :count], category)[0].cpu()
            sample.pred_pts_seg = BaseDataElement(pts_semantic_mask=labels)
        return samples
