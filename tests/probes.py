"""Hooks, loaded by `custom_imports`, that watch, stall or damage a real training process."""

import os
import time
from pathlib import Path

import torch
from mmengine.hooks import Hook

from mv3dmae.registry import HOOKS


def options(*hooks):
    return {"custom_imports": dict(imports=["probes"]), "custom_hooks": list(hooks)}


@HOOKS.register_module()
class Pause(Hook):
    """Before the step in `$PAUSE_AT`, write `paused<rank>` and wait for a file named `go`."""

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if os.environ.get("PAUSE_AT") == str(runner.iter + 1):
            draft = Path(f"draft{runner.rank}")
            draft.write_text(str(os.getpid()))
            draft.rename(f"paused{runner.rank}")
            deadline = time.monotonic() + 120
            while not Path("go").exists() and time.monotonic() < deadline:
                time.sleep(0.02)


@HOOKS.register_module()
class RecordGradients(Hook):
    """Save the first optimiser step's gradients, and rank 0's learning rates, as `step.pt`."""

    def before_train(self, runner):
        def record(optimizer, *_):
            path = Path(runner.work_dir) / "step.pt"
            if runner.rank == 0 and not path.exists():
                named = runner.task.named_parameters()
                grads = {name: p.grad for name, p in named if p.requires_grad}
                rates = [group["initial_lr"] for group in optimizer.param_groups]
                torch.save({"grads": grads, "rates": rates}, path)

        runner.optim_wrapper.optimizer.register_step_pre_hook(record)


@HOOKS.register_module()
class Poison(Hook):
    """At `step`, put a NaN in the last rank's input or, with a finite loss, in a gradient."""

    def __init__(self, step, where):
        self.step, self.where = step, where

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.iter + 1 != self.step or runner.rank != runner.world_size - 1:
            return
        if self.where == "input":
            data_batch["inputs"]["points"][0][0] = torch.nan
        else:
            runner.task.backbone.norm.bias.register_hook(lambda grad: grad * torch.nan)
