"""How hard each term of the loss pulls on the trunk."""

from typing import Any

import torch
from mmengine.hooks import Hook

from mv3dmae.errors import check_choice
from mv3dmae.registry import HOOKS, Count

from ..wrapping import unwrap


@HOOKS.register_module()
class LossBalanceHook(Hook):
    """Log the norm of each weighted term's gradient: `grad_2d` for `loss_2d`, and so on.

    The losses' sizes say little of their balance. A measurement costs about two steps, is made on
    this rank's batch before the step, and changes nothing in the run.

    Args:
        interval: Batches between measurements; the first batch of a run is always measured.
        part: The top-level part whose weights the gradients are taken for.
    """

    def __init__(self, *, interval: Count = 200, part: str = "backbone") -> None:
        self.interval, self.part = interval, part

    def before_train(self, runner: Any) -> None:
        parts = dict(unwrap(runner.model).named_children())
        check_choice("part of LossBalanceHook", self.part, parts)
        self.weights = [weight for weight in parts[self.part].parameters() if weight.requires_grad]
        self.first_iter = runner.iter

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if runner.iter % self.interval and runner.iter != self.first_iter:
            return
        # In this mode the step is not compiled, and batch statistics stay as they are.
        task = unwrap(runner.model).eval()
        terms = task(**task.data_preprocessor(data_batch), mode="loss")
        for name, term in terms.items():
            if name.startswith("loss_"):
                grads = torch.autograd.grad(
                    term, self.weights, retain_graph=True, materialize_grads=True
                )
                norm = torch.nn.utils.get_total_norm(grads).item()
                runner.message_hub.update_scalar(f"train/grad_{name.removeprefix('loss_')}", norm)
        task.train()
