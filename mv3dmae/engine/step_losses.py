"""Reading a step's losses without making the host wait for a GPU."""

import math
from typing import Any

import torch
from torch import Tensor

from mv3dmae.errors import TrainingError


class StepLosses:
    """The scalars of one step, on their way to the host.

    Args:
        scalars: What `train_step` gave.
        place: Names the step and its shapes, for an error.
    """

    def __init__(self, scalars: dict[str, Tensor | float], place: str) -> None:
        self.scalars, self.place = dict(scalars), place
        tensors = {name: value for name, value in scalars.items() if isinstance(value, Tensor)}
        for device in {value.device for value in tensors.values()}:
            names = [name for name, value in tensors.items() if value.device == device]
            values = torch.stack([tensors[name].detach().float().reshape(()) for name in names])
            self.scalars.update(zip(names, values.to("cpu", non_blocking=True), strict=True))
        self.arrival: Any = None
        if any(value.is_cuda for value in tensors.values()):
            self.arrival = torch.cuda.current_stream().record_event()

    def read(self) -> dict[str, Tensor | float]:
        """Wait for this step alone, and stop the run if its loss is not finite."""
        if self.arrival:
            self.arrival.synchronize()
        if not math.isfinite(loss := float(self.scalars.get("loss", 0))):
            raise TrainingError(
                f"The loss is {loss} at {self.place}. Stopped without saving; earlier checkpoints "
                "are intact."
            )
        return self.scalars
