"""A shape to a feature vector."""

from dataclasses import replace

from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

from .base import Inputs
from .encoder_task import EncoderTask


@MODELS.register_module()
class Embedder(EncoderTask):
    """An encoder whose neck gives one vector for each shape."""

    def embed(self, inputs: Inputs) -> Tensor:
        """Return float32 features (B, F) of the unmasked shapes."""
        with self.autocast():
            class_only = getattr(self.neck, "class_only", False)
            tokens = replace(self.tokenizer(inputs), class_only=class_only)
            features = self.neck(self.backbone(tokens), tokens).float()
        if features.ndim != 2:
            raise InputError(
                "This task needs one feature a shape, as from TransitionUp(average=True)."
            )
        return features

    def embed_views(self, inputs: Inputs) -> Tensor:
        """Return each view's float32 class token (B, V, D)."""
        with self.autocast():
            return self.backbone(replace(self.tokenizer(inputs), class_only=True))[:, :, 0].float()

    def tensor(self, inputs: Inputs) -> Tensor:
        return self.embed(inputs)

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, feature in zip(samples, self.embed(inputs).cpu(), strict=True):
            sample.feature = feature
        return samples
