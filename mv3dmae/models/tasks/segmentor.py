"""A label for every point."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.structures import BaseDataElement
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mv3dmae.fileio.labels import UNLABELLED
from mv3dmae.registry import MODELS
from mv3dmae.structures import Layer, Picture, Prepared, ShapeSample
from mv3dmae.structures.geometry import TO_Y_UP, normalize

from ..data_preprocessor import to_device
from ..heads.part_head import IGNORED_LABEL
from ..interfaces import Inputs, PartConfig, PointHead, build_part
from .base import Record, valid_points
from .encoder_task import EncoderTask

MAX_DRAWN_POINTS = 8192


@MODELS.register_module()
class Segmentor(EncoderTask):
    """An encoder whose neck gives point features, and a head that labels them.

    Args:
        head: Config of the head.
        **encoder: As for `EncoderTask`.
    """

    new_layers = ("neck", "head")
    labels_points = True

    def __init__(self, *, head: PartConfig, **encoder: Any) -> None:
        super().__init__(**encoder)
        self.head = build_part(head, PointHead, in_dims=self.neck.out_dims)

    def tensor(self, inputs: Inputs, categories: Tensor | None = None) -> Tensor:
        """Return float32 logits (B, N, parts)."""
        with self.autocast():
            tokens = self.tokenizer({**inputs, "categories": categories, "locate_points": True})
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

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        """Give each valid point that the model did not see the label of the nearest that it saw."""
        points, valid = prepared.points, prepared.valid
        assert points is not None and valid is not None
        labels = sample.pred_pts_seg.pts_semantic_mask
        if prepared.seen is not None:
            labels = labels[torch.from_numpy(KDTree(prepared.seen).query(points[valid])[1])]
        sample.points, sample.valid = torch.from_numpy(points), torch.from_numpy(valid)
        every_label = torch.full((len(points),), UNLABELLED)
        every_label[sample.valid] = labels
        sample.pred_pts_seg.pts_semantic_mask = every_label

    def record(self, sample: ShapeSample) -> Record:
        record = {"pred_labels": sample.pred_pts_seg.pts_semantic_mask.tolist()}
        # A data set serves a sample of a shape's points, whose labels alone would mean nothing.
        if self.input_spec.kind != "scene" and "up" not in sample:
            record["points"] = sample.points.tolist()
        return record

    def report(self, record: Record, names: Sequence[str], score_threshold: float) -> Record:
        return {"labels": record["pred_labels"]} | ({"names": list(names)} if names else {})

    def summarize(self, report: Record) -> str:
        names = dict(enumerate(report.get("names", ()))) | {UNLABELLED: "left out"}
        counts: Counter[int] = Counter(report["labels"])
        return ", ".join(
            f"{names.get(label, f'part {label}')}: {count} points"
            for label, count in counts.most_common()
        )

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        caption, _ = super().picture(sample, classes, score_threshold)
        points = sample.points.cpu().numpy()
        kept = np.flatnonzero(valid_points(sample))
        kept = kept[:: -(-len(kept) // MAX_DRAWN_POINTS)]
        # A user's points are in their own frame.
        points = normalize(points[kept]) @ TO_Y_UP[sample.get("up", "y")]
        parts = {
            f"{title} parts": np.c_[points, labels[kept]]
            for title, labels in point_labels(sample).items()
        }
        return Picture(caption, {"input points": points, **parts})

    def layer(self, sample: ShapeSample, score_threshold: float) -> Layer:
        return Layer(sample.points.numpy(), point_labels(sample)["predicted"])


def point_labels(sample: ShapeSample) -> dict[str, np.ndarray]:
    """Return whichever of the `true` and the `predicted` labels (N,) a sample holds."""
    holders = {"true": sample.get("gt_pts_seg", ()), "predicted": sample.get("pred_pts_seg", ())}
    return {
        title: holder.pts_semantic_mask.cpu().numpy()
        for title, holder in holders.items()
        if "pts_semantic_mask" in holder
    }
