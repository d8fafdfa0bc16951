"""A feature vector to class scores."""

from collections.abc import Mapping
from logging import WARNING

from mmengine.logging import print_log
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, builds

from ..interfaces import Head, InitConfig, Part, PartConfig, build_part
from ..losses import CrossEntropyLoss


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
        self.criterion = _build_loss(loss or {"type": CrossEntropyLoss}, label_smoothing)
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


def _build_loss(config: PartConfig, label_smoothing: float) -> Part:
    if not isinstance(config, Mapping):
        raise InputError("head.loss is the config of one loss.")
    if builds(config, CrossEntropyLoss, MODELS):
        return build_part({"label_smoothing": label_smoothing, **config}, Part)
    if label_smoothing:
        print_log(f"{config['type']} does not read head.label_smoothing.", "current", WARNING)
    return build_part(config, Part)
