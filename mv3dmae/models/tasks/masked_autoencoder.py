"""The second pre-training stage: MV3D-MAE."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS
from mv3dmae.structures import Picture, ShapeSample, Tokens

from ..data_preprocessor import to_device
from ..images import patchify, unpatchify
from ..interfaces import Inputs, Part, PartConfig, ShapeEncoder, WeightedLoss, build_part
from ..pretrained import with_pretrained_settings
from ..renderers.missing_views import require_grey
from ..tokenizers import MultiViewTokenizer
from .base import Record
from .embedder import Embedder
from .reconstruction import reconstruction_panels, summarize_reconstruction


class Reconstruction(NamedTuple):
    """Views and pred_views (B, V, H, W), mask (B, V, L), pred_points (B, M, 3), errors (B,)."""

    views: Tensor
    mask: Tensor
    pred_views: Tensor
    pred_points: Tensor
    mse: Tensor
    chamfer: Tensor


@MODELS.register_module()
class MaskedAutoencoder(Embedder):
    """Rebuild masked depth views, and from those the cloud (MV3D-MAE, §3.2 to §3.4).

    Args:
        decoder: Config of the part that predicts pixels.
        shape_encoder: Config of the frozen part that maps views to a code.
        point_decoder: Config of the part that maps the code to points; it keeps training.
        loss_2d, loss_3d: Configs of the losses on pixels and on points.
        mask_ratio: Share of each view's patches that is hidden.
        shared_mask: Hide the same patches in every view.
        paste_visible: Give the shape encoder the true visible patches, not their predictions.
        **embedder: As for `EncoderTask`; its neck gives the features for the linear SVM.
    """

    new_layers = ("neck", "shape_encoder", "point_decoder")
    inherited_parts = ("shape_encoder", "point_decoder")
    result_fields = ("chamfer", "mse")
    step_method = "reconstruct"
    tokenizer: MultiViewTokenizer

    def __init__(
        self,
        *,
        decoder: PartConfig,
        shape_encoder: PartConfig,
        point_decoder: PartConfig,
        loss_2d: PartConfig,
        loss_3d: PartConfig,
        mask_ratio: float = 0.75,
        shared_mask: bool = False,
        paste_visible: bool = False,
        **embedder: Any,
    ) -> None:
        decoder = with_pretrained_settings({**embedder, "decoder": decoder})["decoder"]
        super().__init__(**embedder)
        tokenizer = self.tokenizer
        if not isinstance(tokenizer, MultiViewTokenizer):
            raise InputError("Pre-training needs a MultiViewTokenizer.")
        require_grey(tokenizer.renderer, "Pre-training")
        self.num_patches = tokenizer.grid_size**2
        self.num_visible = int(self.num_patches * (1 - mask_ratio))
        if not 0 < self.num_visible < self.num_patches:
            raise InputError(
                f"mask_ratio {mask_ratio} must hide some of {self.num_patches} patches, not all."
            )
        self.shared_mask, self.paste_visible = shared_mask, paste_visible
        self.decoder = build_part(
            decoder,
            Part,
            encoder_dims=self.backbone.out_dims,
            grid_size=tokenizer.grid_size,
            patch_size=tokenizer.patch_size,
        )
        self.shape_encoder = build_part(
            shape_encoder,
            ShapeEncoder,
            image_size=tokenizer.image_size,
            num_views=tokenizer.num_views,
        )
        # Frozen, but still in the graph: Chamfer's gradient passes through it to the encoder.
        self.shape_encoder.requires_grad_(False).eval()
        self.point_decoder = build_part(point_decoder, Part, in_dims=self.shape_encoder.out_dims)
        self.loss_2d = build_part(loss_2d, WeightedLoss)
        self.loss_3d = build_part(loss_3d, WeightedLoss)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.shape_encoder.eval()
        return self

    def draw_visible(self, samples: list[ShapeSample]) -> Tensor:
        """Choose the patches (B, V, K) that stay visible.

        A sample's `seed` fixes its mask, whatever batch, rank or device it lands on.
        """
        views = self.tokenizer.num_views
        draws = []
        for sample in samples:
            seed = sample.get("seed")
            generator = None if seed is None else torch.Generator().manual_seed(seed)
            shape = (1 if self.shared_mask else views, self.num_patches)
            draws.append(torch.rand(shape, generator=generator))
        order = to_device(torch.stack(draws), self.data_preprocessor.device).argsort(stable=True)
        return order[..., : self.num_visible].expand(-1, views, -1)

    def predict_pixels(self, tokens: Tokens, visible: Tensor) -> Tensor:
        """Predict all patches (B, V, L, P, 3) from the `visible` (B, V, K) tokens."""
        kept = tokens.select(visible)
        return self.decoder(self.backbone(kept), kept.positions)

    def reconstruct(self, inputs: Inputs, visible: Tensor) -> Reconstruction:
        """Run the whole model with the patches `visible` (B, V, K) shown."""
        with self.autocast():
            tokens = self.tokenizer(inputs)
            pixels = self.predict_pixels(tokens, visible)
            mask = torch.ones_like(tokens.foreground).scatter_(2, visible, False)
            target = patchify(tokens.views, self.tokenizer.patch_size).detach()
            patches = pixels.mean(-1)
            if self.paste_visible:
                patches = patches.where(mask[..., None], target)
            pred_views = unpatchify(patches)
            code = self.shape_encoder(pred_views)
        pred_points = self.point_decoder(code)
        mse = self.loss_2d(pixels, target, mask)
        chamfer = self.loss_3d(pred_points, inputs["points"], inputs.get("counts"))
        return Reconstruction(tokens.views, mask, pred_views, pred_points, mse, chamfer)

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        result = self.reconstruct(inputs, self.draw_visible(samples))
        return {
            "loss_2d": self.loss_2d.reduce(result.mse),
            "loss_3d": self.loss_3d.reduce(result.chamfer),
        }

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        result = self.reconstruct(inputs, self.draw_visible(samples))
        mse, chamfer = result.mse.tolist(), result.chamfer.tolist()
        for i, sample in enumerate(samples):
            sample.points, sample.pred_points = inputs["points"][i], result.pred_points[i]
            sample.views, sample.pred_views = result.views[i], result.pred_views[i]
            sample.mask = result.mask[i].unflatten(-1, (self.tokenizer.grid_size, -1))
            sample.visible_pasted = self.paste_visible
            sample.mse, sample.chamfer = mse[i], chamfer[i]
        return samples

    def summarize(self, report: Record) -> str:
        return summarize_reconstruction(report)

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        caption, panels = super().picture(sample, classes, score_threshold)
        return Picture(caption, panels | reconstruction_panels(sample))
