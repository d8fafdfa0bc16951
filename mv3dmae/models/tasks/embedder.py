"""A shape to a feature vector."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.fileio.photos import read_photo
from mv3dmae.registry import MODELS
from mv3dmae.structures import Prepared, ShapeSample

from ..descriptors import Descriptors
from ..images import as_view
from ..interfaces import Inputs, PartConfig
from ..state import State, part_of
from ..tokenizers import MultiViewTokenizer
from .base import Record
from .encoder_task import EncoderTask

logger = logging.getLogger(__name__)


@MODELS.register_module()
class Embedder(EncoderTask):
    """An encoder whose neck gives one vector for each shape.

    Args:
        descriptors: A `Descriptor` config for each name. Their sections follow the neck's feature.
        **encoder: As for `EncoderTask`.

    Attributes:
        sections: The parts of the feature.
    """

    result_fields: ClassVar[tuple[str, ...]] = ("feature",)

    def __init__(
        self, *, descriptors: Mapping[str, PartConfig | None] | None = None, **encoder: Any
    ) -> None:
        super().__init__(**encoder)
        self.descriptors = Descriptors(descriptors or {}, self.neck.out_dims)
        self.sections = self.descriptors.sections
        if self.descriptors.by_name:
            self.input_spec = replace(self.input_spec, surface=True)

    def stored_weights(self) -> State:
        """Fetch what the descriptors have not needed yet. Theirs are exact in half precision."""
        for descriptor in self.descriptors.by_name.values():
            descriptor.load()
        weights = self.state_dict()
        weights.update({k: v.half() for k, v in weights.items() if part_of(k) == "descriptors"})
        return weights

    def embed(self, inputs: Inputs) -> Tensor:
        """Return float32 features (B, F) of the unmasked shapes."""
        with self.autocast():
            tokens = replace(self.tokenizer(inputs), class_only=self.neck.class_only)
            features = self.neck(self.backbone(tokens), tokens).float()
            if features.ndim != 2:
                raise InputError(
                    "This task needs one feature a shape, as from TransitionUp(average=True)."
                )
            return self.descriptors(features, inputs)

    def embed_views(self, inputs: Inputs) -> Tensor:
        """Return each view's float32 class token (B, V, D)."""
        with self.autocast():
            return self.backbone(replace(self.tokenizer(inputs), class_only=True))[:, :, 0].float()

    @torch.no_grad()
    def embed_photo(self, path: Path, *, as_shape: bool) -> Tensor:
        """Encode a photo as a view (MV3D-MAE, §4.3), giving its float32 class token (D,).

        With `as_shape`, give the feature (F,) of a shape that looks like it from every side.
        """
        tokenizer = self.tokenizer
        if not isinstance(tokenizer, MultiViewTokenizer):
            raise InputError(f"{path}: only a multi-view model takes photos.")
        view = torch.from_numpy(as_view(read_photo(path, tokenizer.image_size)))
        views = view.expand(1, tokenizer.num_views if as_shape else 1, -1, -1)
        with self.autocast():
            tokens = tokenizer.tokenize_views(views.to(self.data_preprocessor.device))
            encoded = self.backbone(tokens)
            feature = self.neck(encoded, tokens)[0] if as_shape else encoded[0, 0, 0]
        unknown = self.sections[-1].end - len(feature) if as_shape else 0
        return F.pad(feature.float().cpu(), (0, unknown))

    def tensor(self, inputs: Inputs) -> Tensor:
        return self.embed(inputs)

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        for sample, feature in zip(samples, self.embed(inputs).cpu(), strict=True):
            sample.feature = feature
        return samples

    def restore(self, sample: ShapeSample, prepared: Prepared, classes: Sequence[str]) -> None:
        super().restore(sample, prepared, classes)
        if surface := prepared.inputs.get("surface"):
            sample.size = surface.size
            for descriptor in self.descriptors.by_name.values():
                if doubt := descriptor.doubt(surface):
                    logger.warning("%s: %s", sample.path or f"Input {sample.sample_idx}", doubt)

    def summarize(self, report: Record) -> str:
        return f"a feature of length {len(report['feature'])}; `mv3dmae fit` adds classes"
