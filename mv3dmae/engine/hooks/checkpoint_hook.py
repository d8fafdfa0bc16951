"""When to save: by epoch, by the clock, on SIGTERM and on a new best."""

import signal
import threading
import time
from pathlib import Path
from typing import Any, Literal

import torch
from mmengine.dist import all_reduce, barrier, is_distributed, is_main_process
from mmengine.hooks import Hook

from mv3dmae.errors import DamagedFileError, check_choice
from mv3dmae.fileio.atomic import PARTIAL_SUFFIX
from mv3dmae.registry import HOOKS

from ..checkpoint import BEST_NAME, numbered_checkpoints, read_checkpoint, set_aside
from ..records import write_result

STEPS_PER_POLL = 20


@HOOKS.register_module()
class CheckpointHook(Hook):
    """Write `epoch_N.pth`, `iter_N.pth` inside an epoch, and `best.pth`.

    An old file is removed only after its successor is whole.

    Args:
        interval: Epochs between saves. Validated epochs and the last one are always saved.
        max_keep_ckpts: Epoch files to keep; -1 keeps all.
        minutes: The longest time between saves.
        save_best: Validation metric that chooses `best.pth`; `auto` is the first one.
        rule: Which way is better. By default `less` for `mse` and `chamfer`, else `greater`.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        *,
        interval: int = 1,
        max_keep_ckpts: int | None = 2,
        minutes: float = 30.0,
        save_best: str | None = None,
        rule: Literal["greater", "less"] | None = None,
    ) -> None:
        check_choice("rule", rule or "less", ("greater", "less"))
        self.interval, self.max_keep_ckpts, self.minutes = interval, max_keep_ckpts or -1, minutes
        self.save_best, self.rule = save_best, rule
        self.best: float | None = None
        self.training = self.terminated = False

    def before_train(self, runner: Any) -> None:
        self.folder, self.saved_at, self.training = Path(runner.work_dir), time.monotonic(), True
        self.usual_handler = signal.getsignal(signal.SIGTERM)
        if runner.val_loop is None:
            self.save_best = None
        elif self.save_best and (names := runner.val_loop.metric_names()):
            self.save_best = names[0] if self.save_best == "auto" else self.save_best
            check_choice("save_best metric", self.save_best, names)
        if is_main_process():
            for leftover in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            if (self.folder / BEST_NAME).exists():
                self._recall_best(runner)

    def _recall_best(self, runner: Any) -> None:
        path = self.folder / BEST_NAME
        try:
            self.best = read_checkpoint(path)["meta"]["metrics"].get(self.save_best)
        except DamagedFileError:
            runner.logger.warning(f"{BEST_NAME} is damaged: {set_aside(path, 'damaged')}")
            return
        if self.best is None and runner.iter < runner.max_iters:
            # It would go on standing for the run, although no later epoch is compared with it.
            runner.logger.warning(f"This run does not choose as before: {set_aside(path, 'old')}")

    def before_train_epoch(self, runner: Any) -> None:
        _on_sigterm(lambda *_: setattr(self, "terminated", True))

    def after_train_iter(self, runner: Any, batch_idx: int, *args: Any, **kwargs: Any) -> None:
        step, accumulating = divmod(runner.iter + 1, runner.accumulate)
        # Gradients that are half accumulated cannot be saved, and an epoch's end saves anyway.
        if accumulating or self.end_of_epoch(runner.train_dataloader, batch_idx):
            return
        # Asking the other ranks through NCCL waits for the GPU, so it is not done at every step.
        asks = not (is_distributed() and runner.train_loop.lag) or step % STEPS_PER_POLL == 0
        stopping = asks and self._any_rank_terminated()
        if stopping or time.monotonic() - self.saved_at > 60 * self.minutes:
            self._save(runner, f"iter_{step}.pth", step)
        if stopping:
            self._exit(runner)

    def after_train_epoch(self, runner: Any) -> None:
        epoch = runner.epoch + 1
        due = epoch % self.interval == 0 or epoch == runner.max_epochs
        if self._any_rank_terminated() or due or runner.train_loop.validates_after(epoch):
            self._save(runner, f"epoch_{epoch}.pth", runner.iter // runner.accumulate)
            if self._any_rank_terminated():
                self._exit(runner)
            # Nothing is unsaved now, so SIGTERM may end a validation at once.
            _on_sigterm(self.usual_handler)

    def after_val_epoch(self, runner: Any, metrics: dict[str, float] | None = None) -> None:
        if not (self.training and self.save_best and metrics and runner.iter):
            return
        check_choice("save_best metric", self.save_best, metrics)
        score = metrics[self.save_best]
        less = self.rule == "less" if self.rule else self.save_best.endswith(("mse", "chamfer"))
        if self.best is None or (score < self.best if less else score > self.best):
            self.best = score
            write_result(runner, "val", metrics)
            runner.save(self.folder / BEST_NAME, runner.iter // runner.accumulate, metrics=metrics)

    def after_train(self, runner: Any) -> None:
        self.training = False

    def _any_rank_terminated(self) -> bool:
        flag = torch.tensor([int(self.terminated)])
        all_reduce(flag)
        return bool(flag)

    def _save(self, runner: Any, name: str, step: int) -> None:
        self.saved_at = time.monotonic()
        if not is_main_process():
            return
        runner.save(self.folder / name, step)
        stale = [path for n, path in numbered_checkpoints(self.folder, "iter").items() if n < step]
        if self.max_keep_ckpts > 0:
            epochs = numbered_checkpoints(self.folder, "epoch")
            stale += list(epochs.values())[: -self.max_keep_ckpts]
        for path in stale:
            path.unlink()

    def _exit(self, runner: Any) -> None:
        barrier()
        runner.logger.info("Saved on SIGTERM. Continue with --resume.")
        raise SystemExit(128 + signal.SIGTERM)


def _on_sigterm(handler: Any) -> None:
    if threading.current_thread() is threading.main_thread():  # Python allows no other.
        signal.signal(signal.SIGTERM, handler)
