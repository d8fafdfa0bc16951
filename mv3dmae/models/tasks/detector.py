"""Boxes around the objects of a scene."""

from typing import Any

import torch
from mmengine.structures import InstanceData
from torch import Tensor

from mv3dmae.ops import points_in_boxes, suppress_overlaps
from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.boxes import BoxQueries, box_tensor

from ..data_preprocessor import unpadded
from .base import Inputs, PartConfig, build_part
from .encoder_task import EncoderTask


@MODELS.register_module()
class Detector(EncoderTask):
    """An encoder whose neck gives point features, and a head that decodes boxes.

    Scenes are z up and in metres; where they lie does not matter.

    Args:
        head, loss: Their configs.
        num_points: Points that the model takes from a scene.
        min_points: A predicted box must hold this many of them.
        nms_threshold: IoU of the axis-aligned hulls above which the lesser box of a class goes.
        min_objectness: A predicted box must be likelier than this to be any object.
        **encoder: As for `EncoderTask`.
    """

    new_layers = ("neck", "head")
    takes_scenes = True
    step_method = "decode"

    def __init__(
        self,
        *,
        head: PartConfig,
        loss: PartConfig,
        num_points: int = 20_000,
        min_points: int = 5,
        nms_threshold: float = 0.25,
        min_objectness: float = 0.05,
        **encoder: Any,
    ) -> None:
        super().__init__(**encoder)
        self.head, self.criterion = build_part(head, in_dims=self.neck.out_dims), build_part(loss)
        self.num_points, self.min_points = num_points, min_points
        self.nms_threshold, self.min_objectness = nms_threshold, min_objectness

    def sample_points(self, inputs: Inputs) -> Tensor:
        """Return (B, num_points, 3). Outside training, a scene always gives the same ones."""
        clouds = []
        for cloud in unpadded(inputs):
            if len(cloud) != self.num_points:
                generator = None if self.training else torch.Generator().manual_seed(0)
                order = torch.randperm(len(cloud), generator=generator)
                cloud = cloud[order[torch.arange(self.num_points) % len(cloud)]]
            clouds.append(cloud[:, :3])
        return torch.stack(clouds).float()

    def decode(self, points: Tensor) -> BoxQueries:
        """Run the network on points (B, N, 3)."""
        low, high = points.amin(1), points.amax(1)
        middle = (low + high) / 2
        with self.autocast():
            tokens = self.tokenizer({"points": points - middle[:, None]})
            features = self.neck(self.backbone(tokens), tokens)
            return self.head(features, tokens.levels[0].points + middle[:, None], low, high)

    def tensor(self, inputs: Inputs) -> Tensor:
        """Return each query's box and class logits (B, Q, 7 + classes + 1), background last."""
        pred = self.decode(self.sample_points(inputs))
        return torch.cat([pred.boxes()[-1], pred.logits[-1]], dim=-1)

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        points, boxes, labels = self.sample_points(inputs), [], []
        for truth in (sample.gt_instances_3d for sample in samples):
            known = truth.labels_3d >= 0  # mmdet3d marks other classes with -1.
            boxes.append(box_tensor(truth.bboxes_3d)[known].to(points))
            labels.append(truth.labels_3d[known].to(points.device))
        return self.criterion(self.decode(points), boxes, labels)

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        points = self.sample_points(inputs)
        pred = self.decode(points)
        scenes = zip(samples, points, pred.boxes()[-1], pred.logits[-1].softmax(-1), strict=True)
        for sample, cloud, boxes, shares in scenes:
            boxes, scores, labels = (values.cpu() for values in self.select(cloud, boxes, shares))
            if "box_type_3d" in sample:  # mmdet3d's samples name their box structure.
                boxes = sample.box_type_3d(boxes, origin=(0.5, 0.5, 0.5))
            sample.pred_instances_3d = InstanceData(
                bboxes_3d=boxes, scores_3d=scores, labels_3d=labels
            )
        return samples

    def select(
        self, points: Tensor, boxes: Tensor, shares: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Filter one scene's boxes (Q, 7) with class probabilities (Q, C + 1).

        Returns:
            Boxes (K, 7), scores (K,) and labels (K,): each box that stays, once for every class.
        """
        objectness, shares = 1 - shares[:, -1], shares[:, :-1]
        likely = (objectness > self.min_objectness).nonzero()[:, 0]
        filled = likely[points_in_boxes(points, boxes[likely]).sum(1) >= self.min_points]
        ranked = (boxes[filled], objectness[filled], shares[filled].argmax(1))
        kept = filled[suppress_overlaps(*ranked, self.nms_threshold)]
        classes = torch.arange(shares.shape[1])
        scores = (shares[kept] * objectness[kept, None]).flatten()
        return boxes[kept].repeat_interleave(len(classes), 0), scores, classes.repeat(len(kept))
