"""The tasks that run the ViT trunk."""

from .base import BaseTask, PartConfig, build_part


class EncoderTask(BaseTask):
    """Tokenizer, trunk and neck.

    Args:
        tokenizer: Config of the part that makes tokens of a shape.
        backbone: Config of the trunk.
        neck: Config of the part that reads the trunk's output.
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
        pretrained: str | None = None,
    ) -> None:
        super().__init__(pretrained=pretrained)
        self.backbone = build_part(backbone)
        width = self.backbone.embed_dims
        self.tokenizer = build_part(tokenizer, embed_dims=width)
        width = getattr(self.backbone, "out_dims", width)
        self.neck = build_part(neck, embed_dims=width, **self.tokenizer.neck_sizes)
