"""Simple3D-Former's three ways from voxels to tokens."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.ops.attention import attend
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import InputSpec, Tokens

from ..images import blur_matrix
from ..interfaces import InitConfig, Inputs, Tokenizer
from ..renderers.missing_views import refuse_missing_views

GROUP_HEADS = 4


class GroupEmbedding(nn.Module):
    """A transformer layer along a column, read at its own class token (Simple3D-Former, Eq. 6)."""

    def __init__(self, embed_dims: int, length: int, dropout: float, position_std: float) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, embed_dims))
        self.pos_embed = nn.Parameter(torch.randn(1 + length, embed_dims) * position_std)
        self.layer = nn.TransformerEncoderLayer(
            embed_dims, GROUP_HEADS, embed_dims, dropout, batch_first=True
        )
        self.layer.self_attn.dropout = 0.0  # `attend` has none on the attention weights.

    def forward(self, columns: Tensor) -> Tensor:
        """Map (S, length, D) to (S, D). Only the class token's row of the layer is computed."""
        layer, attention, width = self.layer, self.layer.self_attn, columns.shape[-1]
        x = (
            torch.cat([self.cls_token.expand(columns.shape[0], -1, -1), columns], 1)
            + self.pos_embed
        )
        weight, bias, first = attention.in_proj_weight, attention.in_proj_bias, x[:, :1]
        query = F.linear(first, weight[:width], bias[:width])
        key, value = F.linear(x, weight[width:], bias[width:]).chunk(2, dim=-1)
        heads = (t.unflatten(-1, (GROUP_HEADS, -1)).transpose(1, 2) for t in (query, key, value))
        x = layer.norm1(first[:, 0] + layer.dropout1(attention.out_proj(attend(*heads).flatten(1))))
        return layer.norm2(
            x + layer.dropout2(layer.linear2(layer.dropout(layer.linear1(x).relu())))
        )


@MODELS.register_module()
class VoxelTokenizer(Tokenizer):
    """Embed the cubes of a y-up grid, and add learned positions (Simple3D-Former, §3.1.2).

    Args:
        embed_dims: Token width; the task fills it in from the trunk.
        grid_size: Side of the input grid.
        cell_size: Side of a cube. Slices that fill no whole cube are dropped.
        scheme: `naive` makes a token of every cube. `projection` averages each column of cubes,
            and `group` encodes it with a transformer layer.
        axis: The direction of the columns.
        dropout: Rate inside the group layer.
        position_std: Deviation of the initial positions. The paper's start at 0, which takes
            many epochs to tell the tokens apart.
        blur: Deviation, in voxels, of a Gaussian that thickens the surfaces. A linear layer sees
            nothing in common between two thin surfaces one voxel apart. The paper has none.
    """

    spread: Tensor | None

    def __init__(
        self,
        *,
        embed_dims: Count,
        grid_size: int = 30,
        cell_size: int = 6,
        scheme: Literal["naive", "projection", "group"] = "group",
        axis: Literal["x", "y", "z"] = "y",
        dropout: float = 0.1,
        position_std: float = 0.0,
        blur: float = 0.0,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        check_choice("voxel scheme", scheme, ("naive", "projection", "group"))
        check_choice("axis", axis, "xyz")
        if not 0 < cell_size <= grid_size:
            raise InputError(f"cell_size {cell_size} does not fit a grid of {grid_size}.")
        self.grid_size, self.cell_size, self.cells = grid_size, cell_size, grid_size // cell_size
        self.scheme, self.axis = scheme, "xyz".index(axis)
        self.embed = nn.Linear(cell_size**3, embed_dims)
        length = self.cells ** (3 if scheme == "naive" else 2)
        self.pos_embed = nn.Parameter(torch.randn(length, embed_dims) * position_std)
        self.group = (
            GroupEmbedding(embed_dims, self.cells, dropout, position_std)
            if scheme == "group"
            else None
        )
        self.register_buffer("spread", blur_matrix(grid_size, blur) if blur else None, False)
        self.input_spec = InputSpec("voxels", grid_size=grid_size)

    def forward(self, inputs: Inputs) -> Tokens:
        """Tokenize `inputs["voxels"]` (B, S, S, S)."""
        refuse_missing_views(inputs)
        grid = inputs.get("voxels")
        if grid is None or grid.shape[1:] != (self.grid_size,) * 3:
            given = "points; add Voxelize to the pipeline" if grid is None else list(grid.shape[1:])
            raise InputError(f"The model takes voxel grids of side {self.grid_size}, not {given}.")
        cubes = self._cut(grid.float())
        foreground = cubes.amax((2, 3)) > 0
        if self.spread is not None:
            cubes = self._cut(self._thicken(grid.float(), self.spread))
        if self.group is not None:
            features = self.group(self.embed(cubes).flatten(0, 1)).unflatten(0, cubes.shape[:2])
        else:
            features = self.embed(cubes.mean(2))  # The same as averaging after the linear layer.
        return Tokens.single(features + self.pos_embed, foreground)

    def _cut(self, grid: Tensor) -> Tensor:
        """Map (B, S, S, S) to (B, tokens, cubes of a token, voxels of a cube)."""
        cells, side, used = self.cells, self.cell_size, self.cells * self.cell_size
        grid = grid[:, :used, :used, :used].movedim(1 + self.axis, 3)
        cubes = grid.reshape(-1, cells, side, cells, side, cells, side).permute(0, 1, 3, 5, 2, 4, 6)
        return cubes.reshape(grid.shape[0], len(self.pos_embed), -1, side**3)

    @staticmethod
    def _thicken(grid: Tensor, spread: Tensor) -> Tensor:
        for _ in "xyz":
            grid = (grid @ spread).movedim(3, 1)
        return grid.sqrt()  # So that thin parts do not fade beside solid ones.
