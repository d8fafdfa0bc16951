"""MV3D-MAE as a competent user would write it with torch, timm and transformers.

It starts from a copy of this package's model, so that the two can be checked against each other.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import ViTMAEForPreTraining

from mv3dmae.models import DepthRenderer, MaskedAutoencoder, layers
from mv3dmae.models.images import IMAGENET_MEAN, IMAGENET_STD
from mv3dmae.models.necks import window_attention


def dense_render(renderer: DepthRenderer, points: Tensor) -> Tensor:
    """Render (B, N, 3) to (B, V, H, W) by 3D pooling and convolution of the whole grid."""
    bins, size, pool, padding = renderer.grid
    cells, depth = (values.flatten(0, 1) for values in renderer.quantize(points))
    flat = ((cells[:, 0] * size + cells[:, 1]) * size + cells[:, 2]).long()
    grid = depth.new_zeros(len(depth), bins * size * size).scatter_reduce(1, flat, depth, "amax")
    grid = F.max_pool3d(
        grid.view(-1, 1, bins, size, size), (1, pool, pool), 1, (0, padding, padding)
    )
    images = F.conv3d(grid, renderer.smoothing.view(1, 1, 1, 3, 3), padding=(0, 1, 1)).amax(2)
    images = images / images.amax((2, 3), keepdim=True)
    images = F.interpolate(images, renderer.image_size, mode="bilinear", align_corners=True)
    return images.view(len(points), -1, *images.shape[2:])


def dense_chamfer(a: Tensor, b: Tensor) -> Tensor:
    """Chamfer distance (B,) from the full matrix of distances."""
    distances = torch.cdist(a, b)
    return distances.min(2).values.square().mean(1) + distances.min(1).values.square().mean(1)


@contextmanager
def stock_attention() -> Iterator[None]:
    """Make the layers that transformers lacks use torch's fused attention, as its own do."""
    fused = F.scaled_dot_product_attention
    with (
        mock.patch.object(layers, "attend", fused),
        mock.patch.object(window_attention, "attend", fused),
    ):
        yield


class PlainMV3DMAE(nn.Module):
    """transformers' ViTMAE with the added blocks, group attention, Mv-Swin and dense Chamfer."""

    def __init__(self, model: MaskedAutoencoder) -> None:
        super().__init__()
        self.mae = ViTMAEForPreTraining.from_pretrained(str(model.pretrained), layer_norm_eps=1e-6)
        blocks: Any = self.mae.vit.layers
        for _ in model.backbone.added_blocks:
            block = copy.deepcopy(blocks[-1])
            for output in (block.attention.o_proj, block.mlp.fc2):
                nn.init.zeros_(output.weight)
                nn.init.zeros_(output.bias)
            blocks.append(block)
        self.renderer = copy.deepcopy(model.tokenizer.renderer)
        self.group_attention = copy.deepcopy(model.tokenizer.group_attention)
        self.shape_encoder = copy.deepcopy(model.shape_encoder)
        self.point_decoder = copy.deepcopy(model.point_decoder)
        self.chamfer_weight = model.loss_3d.loss_weight
        self.mae.vit.embeddings.patch_embeddings.register_forward_hook(self._attend_across_views)

    def _attend_across_views(self, module: nn.Module, inputs: object, patches: Tensor) -> Tensor:
        positions = self.mae.vit.embeddings.position_embeddings[:, 1:]
        tokens = (patches + positions).unflatten(0, (-1, self.renderer.num_views))
        return self.group_attention(tokens).flatten(0, 1) - positions

    def forward(self, points: Tensor, visible: Tensor, *, bfloat16: bool) -> dict[str, Tensor]:
        """Return the loss terms for points (B, N, 3) with the patches `visible` (B, V, K) shown."""
        mean, std = (points.new_tensor(v).view(3, 1, 1) for v in (IMAGENET_MEAN, IMAGENET_STD))
        views = dense_render(self.renderer, points)
        images = views.flatten(0, 1)[:, None].expand(-1, 3, -1, -1)
        noise = points.new_ones(len(images), self.mae.vit.embeddings.patch_embeddings.num_patches)
        noise.scatter_(1, visible.flatten(0, 1).to(points.device), 0.0)
        with torch.autocast(points.device.type, torch.bfloat16, bfloat16), stock_attention():
            output = self.mae((images - mean) / std, noise=noise)
            predicted = self.mae.unpatchify(output.logits.float()) * std + mean
            code = self.shape_encoder(predicted.mean(1).view_as(views))
        errors = self.mae.patchify(predicted - images.detach()).square().mean(-1)
        mse = (errors * output.mask).sum() / output.mask.sum()
        chamfer = dense_chamfer(self.point_decoder(code), points).mean()
        return {"loss_2d": mse, "loss_3d": self.chamfer_weight * chamfer}
