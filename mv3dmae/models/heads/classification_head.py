"""A feature vector to class scores."""

from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS

from ..interfaces import Head, InitConfig, Part, PartConfig, build_part


@MODELS.register_module()
class ClassificationHead(Head):
    """A linear classifier.

    Args:
        in_dims: Length of the feature; filled in by the task.
        num_classes: This package's runner takes it from the data set.
        batch_norm: Standardise the features first, which shortens training.
        dropout: Rate on the features.
        label_smoothing: That of the cross-entropy.
        loss: Config of another loss of logits (B, C) and labels (B,), from any library.
    """

    def __init__(
        self,
        *,
        in_dims: int,
        num_classes: int,
        batch_norm: bool = False,
        dropout: float = 0.0,
        label_smoothing: float = 0.0,
        loss: PartConfig | None = None,
        init_cfg: InitConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes = num_classes
        default = {"type": "CrossEntropyLoss", "label_smoothing": label_smoothing}
        self.criterion = build_part(loss or default, Part)
        self.norm = nn.BatchNorm1d(in_dims, affine=False) if batch_norm else nn.Identity()
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(in_dims, num_classes)
        # Near zero, so that a random head does not pull the trunk about in the first steps.
        nn.init.normal_(self.linear.weight, std=1e-3)
        nn.init.zeros_(self.linear.bias)

    def forward(self, features: Tensor) -> Tensor:
        """Map (B, in_dims) to logits (B, num_classes)."""
        if self.training and len(features) == 1 and type(self.norm) is nn.BatchNorm1d:
            raise InputError(
                "batch_norm needs a batch_size above 1; set model.head.batch_norm=False."
            )
        return self.linear(self.dropout(self.norm(features)))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.criterion(logits, labels)
