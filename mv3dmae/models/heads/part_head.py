"""Point features to part scores."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS

from ..interfaces import InitConfig, Part, PartConfig, PointHead, build_part

IGNORED_LABEL = -100


@MODELS.register_module()
class PartHead(PointHead):
    """Scores every part of every category at each point; by default with one layer (MV3D-MAE, A.7).

    Args:
        in_dims: Length of a point's feature; filled in by the task.
        parts_per_class: Each category's number of parts. Left out, training takes it from the
            data set.
        hidden_dims: Widths of any hidden layers.
        use_category: Add a learned vector for the shape's category to the first layer's output.
        coordinate_bands: Add the point's coordinates there too, as sines of this many octaves.
        dropout: Rate on the features.
        loss: Config of another loss of the labelled points' logits (n, parts) and labels (n,).
    """

    part_categories: Tensor

    def __init__(
        self,
        *,
        in_dims: int,
        parts_per_class: Sequence[int],
        hidden_dims: Sequence[int] = (),
        use_category: bool = False,
        coordinate_bands: int = 0,
        dropout: float = 0.0,
        loss: PartConfig | None = None,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        owners = [label for label, count in enumerate(parts_per_class) for _ in range(count)]
        self.register_buffer("part_categories", torch.tensor(owners), persistent=False)
        widths = (*hidden_dims, len(owners))
        self.dropout, self.bands = nn.Dropout1d(dropout), coordinate_bands
        self.first = nn.Linear(in_dims, widths[0])
        self.category = nn.Embedding(len(parts_per_class), widths[0]) if use_category else None
        self.coordinates = nn.Linear(6 * self.bands, widths[0], bias=False) if self.bands else None
        self.criterion = build_part(loss, Part) if loss else None
        self.rest = nn.Sequential()
        for before, after in pairwise(widths):
            self.rest.extend([nn.GELU(), nn.Linear(before, after)])

    def forward(self, features: Tensor, points: Tensor, categories: Tensor | None) -> Tensor:
        """Map features (B, N, in_dims), points (B, N, 3) and categories (B,) to (B, N, parts)."""
        x = self.first(self.dropout(features.transpose(1, 2)).transpose(1, 2))
        if self.category is not None:
            if categories is None:
                raise InputError("This part head needs each shape's category as gt_label.")
            x = x + self.category(categories)[:, None]
        if self.coordinates is not None:
            octaves = 2.0 ** torch.arange(self.bands, device=points.device) * torch.pi / 2
            angles = (points[..., None] * octaves).flatten(2)
            x = x + self.coordinates(torch.cat([angles.sin(), angles.cos()], dim=-1))
        return self.rest(x).float()

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Average the cross-entropy over each shape's labelled points (B, N), then the shapes."""
        if self.criterion is not None:
            labelled = labels != IGNORED_LABEL
            return self.criterion(logits[labelled], labels[labelled])
        errors = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
        return (
            errors.view_as(labels).sum(1) / (labels != IGNORED_LABEL).sum(1).clamp_min(1)
        ).mean()

    def predict(self, logits: Tensor, categories: Tensor | None) -> Tensor:
        """Choose labels (B, N) among the parts of each category, by default the likeliest one."""
        return self.within_category(logits, categories).argmax(-1)

    def within_category(self, logits: Tensor, categories: Tensor | None) -> Tensor:
        """Rule out, in logits (B, N, parts), the parts of all other categories."""
        if categories is None:
            shares = logits.softmax(-1).mean(1)
            same_owner = self.part_categories[:, None] == self.part_categories
            categories = self.part_categories[(shares @ same_owner.float()).argmax(1)]
        foreign = self.part_categories != categories[:, None]
        return logits.masked_fill(foreign[:, None], -torch.inf)
