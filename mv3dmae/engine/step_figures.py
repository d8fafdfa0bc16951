"""Reading a step's losses without making the host wait for a GPU."""

import math
from typing import Any

import torch
from torch import Tensor

from mv3dmae.errors import TrainingError


class StepFigures:
    """The scalars of one step, on their way to the host.

    Args:
        scalars: They include `loss`.
        place: Names the step and its shapes, for an error.
    """

    def __init__(self, scalars: dict[str, Tensor], place: str) -> None:
        self.names, self.place = list(scalars), place
        values = torch.stack([value.detach().float() for value in scalars.values()])
        self.values = values.to("cpu", non_blocking=True)
        self.arrival: Any = None
        if values.is_cuda:
            self.arrival = torch.cuda.current_stream().record_event()

    def read(self) -> dict[str, float]:
        """Wait for this step alone, and stop the run if its loss is not finite."""
        if self.arrival:
            self.arrival.synchronize()
        figures = dict(zip(self.names, self.values.tolist(), strict=True))
        if not math.isfinite(figures["loss"]):
            raise TrainingError(
                f"The loss is {figures['loss']} at {self.place}. Stopped without saving; earlier "
                "checkpoints are intact."
            )
        return figures
