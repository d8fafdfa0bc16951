"""A shape to a feature vector."""

from torch import Tensor

from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

from .base import BaseTask, Inputs, PartConfig, build_part


@MODELS.register_module()
class Embedder(BaseTask):
    """Tokenizer, trunk and read-out.

    Args:
        tokenizer: Config of the part that makes tokens of a shape.
        backbone: Config of the trunk.
        neck: Config of the read-out.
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
        self.neck = build_part(neck, embed_dims=width, num_views=self.tokenizer.num_views)

    def embed(self, inputs: Inputs) -> Tensor:
        """Return float32 features (B, F) of the unmasked shapes."""
        with self.autocast():
            tokens = self.tokenizer(inputs)
            return self.neck(self.backbone(tokens), tokens).float()

    def tensor(self, inputs: Inputs) -> Tensor:
        return self.embed(inputs)

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, feature in zip(samples, self.embed(inputs), strict=True):
            sample.feature = feature
        return samples
