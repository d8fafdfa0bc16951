"""3DETR's own encoder, the baseline that the ViT trunk replaces."""

import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from ..interfaces import Backbone, InitConfig
from ..layers import BlockStack, init_linear_layers


@MODELS.register_module()
class DETREncoder(Backbone):
    """Pre-norm transformer layers with no positions and no 2D weights.

    Args:
        embed_dims, depth, num_heads, hidden_dims: Its size; 3DETR's by default.
        dropout: Rate in the attention and the MLP.
    """

    new_layers = ("blocks",)

    def __init__(
        self,
        *,
        embed_dims: Count = 256,
        depth: int = 3,
        num_heads: int = 4,
        hidden_dims: int = 128,
        dropout: float = 0.1,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.embed_dims = embed_dims
        sizes = (embed_dims, num_heads, hidden_dims, dropout)
        self.blocks = BlockStack()
        for _ in range(depth):
            self.blocks.append(
                nn.TransformerEncoderLayer(*sizes, batch_first=True, norm_first=True)
            )
        init_linear_layers(self)

    def forward(self, tokens: Tokens) -> Tensor:
        """Map (B, 1, L, D) to (B, 1, 1 + L, D), with zeros where a ViT has its class token."""
        return F.pad(self.blocks(tokens.features[:, 0]), (0, 0, 1, 0))[:, None]
