"""A 2D ViT as the backbone of another library's point model."""

from typing import Any

import torch
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS

from .tasks.encoder_task import EncoderTask


@MODELS.register_module()
class PointBackbone(EncoderTask):
    """A point tokenizer, the trunk and a neck, with the interface of mmdet3d's point backbones.

    It takes the arguments of `EncoderTask`, and `init_weights` loads its 2D weights.
    """

    def forward(self, points: Tensor) -> dict[str, Any]:  # type: ignore[override]
        """Encode points (B, N, 3 + C).

        Returns:
            `fa_points` (B, N, F) for `DGCNNHead`. For `VoteHead` and its kin, lists of one level:
            `fp_xyz` (B, N, 3), `fp_features` (B, F, N) and `fp_indices` (B, N). For
            `PointNet2Head`, `sa_xyz` and `sa_features`, with the input below that level.
        """
        with self.autocast():
            tokens = self.tokenizer({"points": points, "locate_points": True})
            features = self.neck(self.backbone(tokens), tokens).float()
        if features.shape[:-1] != points.shape[:2]:
            raise InputError("PointBackbone needs a neck that gives a feature for every point.")
        xyz, channels_first = points[..., :3].contiguous(), features.transpose(1, 2).contiguous()
        indices = torch.arange(points.shape[1], device=points.device).expand(points.shape[:2])
        return {
            "fa_points": features,
            "fp_xyz": [xyz],
            "fp_features": [channels_first],
            "fp_indices": [indices],
            "sa_xyz": [xyz, xyz],
            "sa_features": [None, channels_first],
            "sa_indices": [indices, indices],
        }
