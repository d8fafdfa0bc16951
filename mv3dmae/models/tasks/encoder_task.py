"""The tasks that run the ViT trunk."""

from collections.abc import Collection
from typing import Any

from torch import Tensor

from mv3dmae.structures import ShapeSample

from ..interfaces import Backbone, Inputs, Neck, PartConfig, Renderer, Tokenizer, build_part
from ..teacher import TeacherLoss
from ..tokenizers import MultiViewTokenizer
from ..weights_2d import load_2d_weights
from .base import BaseTask


class EncoderTask(BaseTask):
    """Tokenizer, trunk and neck.

    Args:
        tokenizer: Config of the part that makes tokens of a shape.
        backbone: Config of the trunk.
        neck: Config of the part that reads the trunk's output.
        teacher: Config of a `TeacherLoss`, which adds `loss_teacher` for a batch with `photos`.
        pretrained: Hub name or path of the 2D weights.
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
    ) -> None:
        super().__init__(pretrained=pretrained)
        self.backbone = build_part(backbone, Backbone)
        width = self.backbone.embed_dims
        self.tokenizer = build_part(tokenizer, Tokenizer, embed_dims=width)
        self.input_spec = self.tokenizer.input_spec
        self.neck = build_part(
            neck, Neck, embed_dims=self.backbone.out_dims, **self.tokenizer.neck_sizes
        )
        self.teacher: TeacherLoss | None = None
        if teacher is not None:
            self.teacher = build_part(teacher, TeacherLoss, embed_dims=width, weights=pretrained)

    def init_weights(self, skip_parts: Collection[str] = ()) -> None:
        if self.pretrained:
            early_exit = self.backbone.early_exit
            load_2d_weights(self, self.pretrained, skip_parts=skip_parts, early_exit=early_exit)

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
        with self.autocast():
            divergences = self.teacher(inputs["photos"], self.backbone)
        return losses | {"loss_teacher": self.teacher.reduce(divergences)}
