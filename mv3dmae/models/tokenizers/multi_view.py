"""Points to views to patch tokens."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..images import IMAGENET_MEAN, IMAGENET_STD, patchify, sincos_positions
from ..interfaces import InitConfig, Inputs, PartConfig, Renderer, Tokenizer, build_part
from ..layers import GroupAttention
from ..renderers.missing_views import refuse_missing_views, render_inputs


@MODELS.register_module()
class MultiViewTokenizer(Tokenizer):
    """Render a cloud, embed its patches, and let the views attend to one another (MV3D-MAE, §3.2).

    Args:
        renderer: Config of a `Renderer`.
        embed_dims: Token width; the task fills it in from the trunk.
        patch_size, pixel_mean, pixel_std: Those of the 2D weights, whose config sets them.
        group_attention: Whether the views attend to one another at each patch position.
        learn_positions: Whether the position table trains. MAE's pre-training keeps it fixed.
    """

    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(
        self,
        *,
        renderer: PartConfig,
        embed_dims: Count,
        patch_size: Count = 16,
        group_attention: bool = True,
        learn_positions: bool = False,
        pixel_mean: Sequence[float] = IMAGENET_MEAN,
        pixel_std: Sequence[float] = IMAGENET_STD,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.renderer = build_part(renderer, Renderer)
        self.num_views, self.image_size = self.renderer.num_views, self.renderer.image_size
        if self.image_size % patch_size:
            raise InputError(
                f"image_size {self.image_size} is not a multiple of patch_size {patch_size}."
            )
        self.input_spec = self.renderer.input_spec
        self.neck_sizes = {
            "num_views": self.num_views,
            "rings": self.renderer.rings,
            "group_sizes": self.renderer.group_sizes,
        }
        self.patch_size, self.grid_size = patch_size, self.image_size // patch_size
        self.patch_embed = nn.Conv2d(3, embed_dims, patch_size, stride=patch_size)
        self.pos_embed = nn.Parameter(
            sincos_positions(self.grid_size, embed_dims), requires_grad=learn_positions
        )
        self.group_attention = GroupAttention(embed_dims) if group_attention else nn.Identity()
        for name, values in (("pixel_mean", pixel_mean), ("pixel_std", pixel_std)):
            self.register_buffer(name, torch.tensor(values)[:, None], persistent=False)

    def forward(self, inputs: Inputs) -> Tokens:
        """Tokenize `inputs["points"]` (B, N, 3), and if asked say where each point is seen."""
        if inputs.get("locate_points") and self.renderer.observes:
            return self._observe(inputs)
        tokens = self.tokenize_views(render_inputs(self.renderer, inputs))
        if not inputs.get("locate_points"):
            return replace(tokens, points=inputs["points"])
        pixels, depths = self.renderer.locate(inputs["points"])
        return replace(tokens, point_pixels=pixels, point_depths=depths)

    @torch.compiler.disable
    def _observe(self, inputs: Inputs) -> Tokens:
        """A cloud that takes fewer views than another gets blank ones, which see nothing."""
        refuse_missing_views(inputs)
        points = inputs["points"]
        clouds = zip(points, inputs.get("surface") or [None] * len(points), strict=True)
        observed = zip(*(self.renderer.observe(*cloud) for cloud in clouds), strict=True)
        views, pixels, weights = (pad_sequence(list(x), True).to(points.device) for x in observed)
        tokens = self.tokenize_views(views)
        return replace(tokens, points=points, point_pixels=pixels, point_weights=weights)

    def tokenize_views(self, views: Tensor) -> Tokens:
        """Tokenize images (B, V, H, W) or (B, V, 3, H, W), light on dark, with values in [0, 1]."""
        patches, grey = patchify(views, self.patch_size), views.ndim == 4
        if not grey:
            patches = patches.transpose(2, 3).flatten(3)
        foreground = patches.detach().amax(-1) > 0
        inverted = self.renderer.inverted_views()
        if any(inverted) and len(inverted) == views.shape[1]:
            pairs = zip(patches.unbind(1), inverted, strict=True)
            patches = torch.stack([1 - view if invert else view for view, invert in pairs], dim=1)
        features = F.linear(patches, *self._pixel_weights(grey)) + self.pos_embed
        positions = torch.arange(patches.shape[2], device=views.device).expand(patches.shape[:3])
        return Tokens(self.group_attention(features), positions, foreground, views)

    def _pixel_weights(self, grey: bool) -> tuple[Tensor, Tensor]:
        """Fold the normalisation, and the copy of grey into three channels, into the weights."""
        assert self.patch_embed.bias is not None
        scaled = self.patch_embed.weight.flatten(2) / self.pixel_std
        bias = -(scaled * self.pixel_mean).sum((1, 2)) + self.patch_embed.bias
        return scaled.sum(1) if grey else scaled.flatten(1), bias
