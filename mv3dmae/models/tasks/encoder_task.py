"""The tasks that run the ViT trunk."""

from collections.abc import Collection
from typing import Any

from torch import Tensor

from mv3dmae.structures import ShapeSample

from ..backbones import TimmTransformer
from ..data_preprocessor import to_device
from ..interfaces import Backbone, Inputs, Neck, PartConfig, Renderer, Tokenizer, build_part
from ..pretrained import with_pretrained_settings
from ..state import part_of
from ..teacher import TeacherLoss
from ..tokenizers import MultiViewTokenizer
from ..weights_2d import load_2d_weights, read_2d_weights
from .base import BaseTask


class EncoderTask(BaseTask):
    """Tokenizer, trunk and neck.

    Args:
        tokenizer: Config of the part that makes tokens of a shape.
        backbone: Config of the trunk.
        neck: Config of the part that reads the trunk's output.
        teacher: Config of a `TeacherLoss`, which adds `loss_teacher` for a batch with `photos`.
        pretrained: Hub name or path of the 2D weights, whose own config sets the trunk's.
        **task: As for `BaseTask`.
    """

    new_layers: tuple[str, ...] = ("neck",)
    inherited_parts = ("tokenizer", "backbone")

    def __init__(
        self,
        *,
        tokenizer: PartConfig,
        backbone: PartConfig,
        neck: PartConfig,
        teacher: PartConfig | None = None,
        pretrained: str | None = None,
        **task: Any,
    ) -> None:
        super().__init__(pretrained=pretrained, **task)
        parts: dict[str, Any] = {
            "tokenizer": tokenizer,
            "backbone": backbone,
            "pretrained": pretrained,
        }
        parts = with_pretrained_settings(parts)
        tokenizer, backbone = parts["tokenizer"], parts["backbone"]
        self.backbone = build_part(backbone, Backbone)
        width = self.backbone.embed_dims
        self.tokenizer = build_part(tokenizer, Tokenizer, embed_dims=width)
        self.input_spec = self.tokenizer.input_spec
        for name, weight in self.tokenizer.named_parameters():
            if self.backbone.frozen_stages >= 0 and part_of(name) not in self.tokenizer.new_layers:
                weight.requires_grad_(False)
        self.neck = build_part(
            neck, Neck, embed_dims=self.backbone.out_dims, **self.tokenizer.neck_sizes
        )
        self.teacher: TeacherLoss | None = None
        if teacher is not None:
            self.teacher = build_part(teacher, TeacherLoss, embed_dims=width, weights=pretrained)

    def load_pretrained(self, source: str, skip_parts: Collection[str]) -> None:
        trunk = self.backbone
        read = trunk.read_2d_weights if isinstance(trunk, TimmTransformer) else read_2d_weights
        load_2d_weights(self, source, read=read, skip_parts=skip_parts, early_exit=trunk.early_exit)

    def view_renderer(self) -> Renderer | None:
        return self.tokenizer.renderer if isinstance(self.tokenizer, MultiViewTokenizer) else None

    def forward(
        self,
        inputs: Inputs | Tensor,
        data_samples: list[ShapeSample] | None = None,
        mode: str = "tensor",
    ) -> Any:
        if isinstance(inputs, Tensor) or "photos" not in inputs or self.teacher is None:
            return super().forward(inputs, data_samples, mode)
        shapes = {key: value for key, value in inputs.items() if key != "photos"}
        losses = super().forward(shapes, data_samples, mode)
        photos = to_device(inputs["photos"], self.data_preprocessor.device)
        with self.autocast():
            divergences = self.teacher(photos, self.backbone)
        return losses | {"loss_teacher": self.teacher.reduce(divergences)}
