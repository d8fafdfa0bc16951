"""What all tasks share: modes, precision and 2D weights."""

import inspect
from collections.abc import Callable, Collection
from types import MethodType
from typing import Any, ClassVar

import torch
from mmengine.model import BaseModel
from torch import Tensor

from mv3dmae.errors import InputError, check_choice
from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

from ..data_preprocessor import ShapePreprocessor, to_device
from ..linear import Linear
from ..precision import Precision, uses_bfloat16
from ..weights_2d import load_2d_weights

Inputs = dict[str, Any]
PartConfig = dict[str, Any]
TOKENIZER_SIZES = ("num_views", "num_levels")


def build_part(config: PartConfig, **sizes: Any) -> Any:
    """Build a registered part, filling in the sizes that follow from the other parts."""
    kind = MODELS.get(config["type"]) if isinstance(config["type"], str) else config["type"]
    taken = inspect.signature(kind).parameters if kind else {}
    for name in TOKENIZER_SIZES:
        if (
            name in taken
            and taken[name].default is taken[name].empty
            and name not in {*sizes, *config}
        ):
            raise InputError(f"{config['type']} does not fit this model's tokenizer.")
    return MODELS.build(config, default_args={k: v for k, v in sizes.items() if k in taken})


class BaseTask(BaseModel):
    """A model for one task, assembled from registered parts.

    Args:
        pretrained: Hub name or path of the 2D weights that `init_weights` loads.

    Attributes:
        extra_losses: Gives terms to add to the task's own, such as the 2D teacher's.
        new_layers: Parts that take no 2D weights.
        inherited_parts: Parts that a checkpoint given as `load_from` has to supply.
        takes_scenes: Whether inputs are z-up scenes in metres, not y-up shapes of radius 1.
        step_method: The method, from tensors to tensors, that does a training step's work.
    """

    new_layers: tuple[str, ...] = ()
    inherited_parts: ClassVar[tuple[str, ...]] = ()
    takes_scenes: ClassVar[bool] = False
    step_method: ClassVar[str] = "tensor"

    def __init__(self, *, pretrained: str | None = None) -> None:
        super().__init__(data_preprocessor=ShapePreprocessor())
        self.pretrained = pretrained
        self.precision = "auto"
        self.extra_losses: Callable[[], dict[str, Tensor]] = dict

    @property
    def precision(self) -> Precision:
        """`auto`, `bf16`, `fp32` or `int8`. Weights, geometry and losses are always float32."""
        return self._precision

    @precision.setter
    def precision(self, precision: Precision) -> None:
        self._precision = precision
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.int8 = precision == "int8"

    def init_weights(self, skip_parts: Collection[str] = ()) -> None:
        """Load the 2D weights, if any, into all but `skip_parts`."""
        if self.pretrained:
            load_2d_weights(self, self.pretrained, skip_parts=skip_parts)

    def autocast(self) -> torch.autocast:
        """Return the context in which the networks run."""
        device = self.data_preprocessor.device
        return torch.autocast(device.type, torch.bfloat16, uses_bfloat16(self.precision, device))

    def compile_step(self, **options: Any) -> None:
        """Compile `step_method` for training, with `torch.compile`'s `options`."""
        eager = getattr(type(self), self.step_method)
        options.setdefault("dynamic", False)
        compiled = torch.compile(eager, **options)

        def run(task: BaseTask, inputs: Inputs | Tensor, *rest: Any) -> Any:
            # Uneven clouds and lost views differ from batch to batch, and so would their graphs.
            steady = isinstance(inputs, Tensor) or len(inputs) == 1
            return (compiled if task.training and steady else eager)(task, inputs, *rest)

        setattr(self, self.step_method, MethodType(run, self))

    def gather_labels(self, samples: list[ShapeSample]) -> Tensor:
        """Return the samples' class indices (B,) on the model's device."""
        labels = torch.tensor([sample.gt_label for sample in samples])
        return to_device(labels, self.data_preprocessor.device)

    def forward(
        self,
        inputs: Inputs | Tensor,
        data_samples: list[ShapeSample] | None = None,
        mode: str = "tensor",
    ) -> Any:
        """Run `tensor`, `loss` or `predict` on `points` (B, N, 3) or `voxels` (B, S, S, S), y up.

        A bare tensor is taken for the one that its shape suggests.
        """
        check_choice("mode", mode, ("tensor", "loss", "predict"))
        if isinstance(inputs, Tensor):
            inputs = {"voxels" if inputs.ndim == 4 else "points": inputs}
        if mode == "tensor":
            return self.tensor(inputs)
        samples = data_samples or [ShapeSample() for _ in next(iter(inputs.values()))]
        if mode == "predict":
            return self.predict(inputs, samples)
        return self.loss(inputs, samples) | self.extra_losses()

    def tensor(self, inputs: Inputs) -> Tensor:
        """Return the task's raw output."""
        raise NotImplementedError

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        """Return the terms to log; those named `loss...` are summed for training."""
        raise NotImplementedError(f"{type(self).__name__} has nothing to train.")

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        """Add the predictions to `samples`."""
        raise NotImplementedError
