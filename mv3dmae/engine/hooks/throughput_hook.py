"""Speed and memory in the log."""

from typing import Any

import psutil
import torch
from mmengine.hooks import Hook

from mv3dmae.registry import HOOKS

WINDOW_STEPS = 10


@HOOKS.register_module()
class ThroughputHook(Hook):
    """Log `samples_per_s` over all ranks and, on a CPU, this process's `memory` in MB.

    On a GPU, mmengine logs the device's memory under that name.
    """

    priority = 55  # After the timer, before the logger.

    def after_train_iter(self, runner: Any, *args: Any, **kwargs: Any) -> None:
        hub = runner.message_hub
        samples = runner.cfg.train_dataloader.get("batch_size", 1) * runner.world_size
        if times := hub.log_scalars.get("train/time"):  # The timer hook may be turned off.
            hub.update_scalar("train/samples_per_s", samples / times.mean(WINDOW_STEPS))
        if not torch.cuda.is_available():
            hub.update_scalar("train/memory", psutil.Process().memory_info().rss // 2**20)
