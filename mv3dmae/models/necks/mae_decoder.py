"""MAE's decoder, run on each view alone."""

import torch
from torch import Tensor, nn

from mv3dmae.registry import MODELS, Count

from ..images import IMAGENET_MEAN, IMAGENET_STD, sincos_positions
from ..interfaces import InitConfig, Part
from ..layers import init_linear_layers, vit_blocks


@MODELS.register_module()
class MAEDecoder(Part):
    """Predict every patch of a view from its encoded visible tokens (MV3D-MAE, §3.2).

    Args:
        encoder_dims, grid_size, patch_size: Filled in by the task.
        embed_dims, depth, num_heads: The decoder's own size; MAE's by default.
        new: Declare that it takes no 2D weights, for checkpoints that have no decoder.
        norm_eps: LayerNorm's epsilon.
    """

    pos_embed: Tensor
    cls_pos: Tensor
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(
        self,
        *,
        encoder_dims: int,
        grid_size: int,
        patch_size: Count,
        embed_dims: Count = 512,
        depth: int = 8,
        num_heads: int = 16,
        new: bool = False,
        norm_eps: float = 1e-6,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.embed = nn.Linear(encoder_dims, embed_dims)
        self.mask_token = nn.Parameter(torch.randn(1, 1, embed_dims) * 0.02)
        self.register_buffer("pos_embed", sincos_positions(grid_size, embed_dims))
        self.register_buffer("cls_pos", torch.zeros(1, 1, embed_dims))
        self.blocks = vit_blocks(embed_dims, num_heads, [0.0] * depth, norm_eps=norm_eps)
        self.norm = nn.LayerNorm(embed_dims, eps=norm_eps)
        self.pred = nn.Linear(embed_dims, patch_size**2 * 3)
        init_linear_layers(self.embed)
        # A new decoder starts from flat images, not from noise that it must first unlearn.
        nn.init.normal_(self.pred.weight, std=2e-3)
        nn.init.zeros_(self.pred.bias)
        self.new_layers = tuple(self.state_dict()) if new else ()
        self.register_buffer("pixel_mean", torch.tensor(IMAGENET_MEAN), persistent=False)
        self.register_buffer("pixel_std", torch.tensor(IMAGENET_STD), persistent=False)

    def forward(self, encoded: Tensor, positions: Tensor) -> Tensor:
        """Decode the visible tokens.

        Args:
            encoded: (B, V, 1 + K, D), class token first.
            positions: (B, V, K), the visible tokens' places in the grid.

        Returns:
            (B, V, L, patch_size ** 2, 3) float32 pixels, in the renderer's units.
        """
        x = self.embed(encoded.flatten(0, 1)).float()
        places = positions.flatten(0, 1)[..., None].expand(-1, -1, x.shape[-1])
        grid = self.mask_token.expand(len(x), self.pos_embed.shape[1], -1)
        grid = grid.scatter(1, places, x[:, 1:])
        x = self.blocks(torch.cat([x[:, :1] + self.cls_pos, grid + self.pos_embed], dim=1))
        pixels = self.pred(self.norm(x[:, 1:])).float().unflatten(-1, (-1, 3))
        return (pixels * self.pixel_std + self.pixel_mean).unflatten(0, encoded.shape[:2])
