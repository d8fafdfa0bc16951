"""When to save: by epoch or iteration, by the clock, on SIGTERM and on a new best."""

import signal
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import all_reduce, barrier, is_distributed, is_main_process
from mmengine.hooks import Hook
from mmengine.runner import EpochBasedTrainLoop

from mv3dmae.errors import InputError
from mv3dmae.fileio.atomic import PARTIAL_SUFFIX, atomic_write
from mv3dmae.registry import HOOKS, Limit

from ..best_checkpoints import BestCheckpoints
from ..checkpoint import (
    EPOCH_FILES,
    ITER_FILES,
    POINTER,
    STOPPED_EARLY,
    numbered_checkpoints,
    publish_checkpoint,
)
from ..config import accumulation
from ..environment import current_device
from ..saving import save_run
from ..train_loops import validates_after

STEPS_PER_POLL = 20


@HOOKS.register_module()
class CheckpointHook(Hook):
    """mmengine's hook, except that an old file goes only once its successor is whole.

    Args:
        interval: Epochs, or iterations without `by_epoch`, between saves; -1 for none. Validated
            epochs are always saved.
        minutes: The longest time between saves; such a save is an `iter_N.pth`.
        max_keep_ckpts: Files to keep; -1 keeps all.
        save_best, rule, greater_keys, less_keys: As for `BestCheckpoints`.
        published_keys: If set, also publish the last and the best checkpoint at the end.
        by_epoch, save_begin, save_last, save_optimizer, save_param_scheduler, out_dir,
            filename_tmpl, backend_args, file_client_args: As in mmengine, on local disks.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        *,
        interval: Limit = 1,
        by_epoch: bool = True,
        minutes: float = 30.0,
        max_keep_ckpts: Limit | None = -1,
        save_begin: int = 0,
        save_last: bool = True,
        save_optimizer: bool = True,
        save_param_scheduler: bool = True,
        out_dir: str | Path | None = None,
        filename_tmpl: str | None = None,
        save_best: str | list[str] | None = None,
        rule: str | list[str] | None = None,
        greater_keys: Sequence[str] | None = None,
        less_keys: Sequence[str] | None = None,
        published_keys: str | list[str] | None = None,
        backend_args: dict[str, Any] | None = None,
        file_client_args: dict[str, Any] | None = None,
    ) -> None:
        backend = (backend_args or file_client_args or {}).get("backend", "local")
        if backend not in ("local", "disk") or "://" in str(out_dir):
            raise InputError("Checkpoints go to a local or mounted disk, where a save is atomic.")
        self.interval, self.by_epoch, self.minutes = interval, by_epoch, minutes
        self.max_keep_ckpts, self.save_begin, self.save_last = max_keep_ckpts, save_begin, save_last
        self.contents = {"optimizer": save_optimizer, "schedulers": save_param_scheduler}
        self.out_dir, self.publishes = out_dir, published_keys is not None
        self.template = filename_tmpl or (EPOCH_FILES if by_epoch else ITER_FILES)
        self.best = BestCheckpoints(save_best, rule, greater_keys, less_keys)
        self.training = self.terminated = False

    def folder_of(self, runner: Any) -> Path:
        work_dir = Path(runner.work_dir)
        return Path(self.out_dir).expanduser() / work_dir.name if self.out_dir else work_dir

    def before_train(self, runner: Any) -> None:
        self.folder, self.saved_at, self.training = self.folder_of(runner), time.monotonic(), True
        self.usual_handler = signal.getsignal(signal.SIGTERM)
        self.accumulate = accumulation(runner.cfg)
        self.counts_epochs = isinstance(runner.train_loop, EpochBasedTrainLoop)
        self.best.start(runner, self.folder)
        for leftover in self.folder.glob(f".*{PARTIAL_SUFFIX}") if is_main_process() else ():
            leftover.unlink()
        (self.folder / STOPPED_EARLY).unlink(missing_ok=True)

    def before_train_epoch(self, runner: Any) -> None:
        _on_sigterm(lambda *_: setattr(self, "terminated", True))

    def after_train_iter(self, runner: Any, batch_idx: int, *args: Any, **kwargs: Any) -> None:
        done = runner.iter + 1
        step, is_last = -(-done // self.accumulate), done == runner.max_iters
        ends_epoch = self.counts_epochs and self.end_of_epoch(runner.train_dataloader, batch_idx)
        # Gradients that are half accumulated cannot be saved, and an epoch's end saves anyway.
        if (done % self.accumulate and not is_last) or (self.by_epoch and (ends_epoch or is_last)):
            return
        # Asking the other ranks through NCCL waits for the GPU, so it is not done at every step.
        is_costly = is_distributed() and current_device().type == "cuda"
        stopping = (not is_costly or step % STEPS_PER_POLL == 0) and self._any_rank_terminated()
        since_last_step = range(done - self.accumulate + 1, done + 1)
        if not self.by_epoch and any(self._is_due(n, runner.max_iters) for n in since_last_step):
            self._save(runner, self.template, done, step)
        elif stopping or time.monotonic() - self.saved_at > 60 * self.minutes:
            self._save(runner, ITER_FILES, step if self.by_epoch else done, step, regular=False)
        if stopping:
            self._exit(runner)

    def after_train_epoch(self, runner: Any) -> None:
        epoch, step = runner.epoch + 1, -(-runner.iter // self.accumulate)
        validates = self.counts_epochs and validates_after(runner, epoch)
        due = self._is_due(epoch, runner.max_epochs) or (validates and self.interval > 0)
        if self.by_epoch and (self._any_rank_terminated() or (due and epoch >= self.save_begin)):
            self._save(runner, self.template, epoch, step)
            if self._any_rank_terminated():
                self._exit(runner)
            # Nothing is unsaved now, so SIGTERM may end a validation at once.
            _on_sigterm(self.usual_handler)

    def after_val_epoch(self, runner: Any, metrics: dict[str, float] | None = None) -> None:
        if self.training and metrics and runner.iter:
            self.best.update(runner, metrics, runner.iter // self.accumulate)

    def after_train(self, runner: Any) -> None:
        self.training = False
        _on_sigterm(self.usual_handler)
        if runner.train_loop.stop_training and self.folder.exists():
            (self.folder / STOPPED_EARLY).touch()
        if self.publishes and is_main_process():
            last = list(numbered_checkpoints(self.folder, self.template).values())[-1:]
            for path in (*last, *filter(Path.exists, self.best.paths.values())):
                publish_checkpoint(path, path)

    def _is_due(self, done: int, last: int) -> bool:
        counted = done - self.save_begin
        on_interval = self.interval > 0 and counted >= 0 and counted % self.interval == 0
        return on_interval or (self.save_last and done == last)

    def _any_rank_terminated(self) -> bool:
        flag = torch.tensor([int(self.terminated)])
        all_reduce(flag)
        return bool(flag)

    def _save(
        self, runner: Any, template: str, number: int, step: int, *, regular: bool = True
    ) -> None:
        self.saved_at = time.monotonic()
        if not is_main_process():
            return
        path = self.folder / template.format(number)
        save_run(runner, path, step, **self.contents if regular else {})
        if regular:
            with atomic_write(Path(runner.work_dir) / POINTER) as file:
                file.write(bytes(path.absolute()))
        for stale in self._stale(runner.max_iters):
            if stale != path:
                stale.unlink()

    def _stale(self, last: int) -> list[Path]:
        """List the saves by the clock, and the regular ones beyond `max_keep_ckpts`."""
        regular = numbered_checkpoints(self.folder, self.template)
        by_clock = numbered_checkpoints(self.folder, ITER_FILES)
        if self.template == ITER_FILES:
            lateness = range(self.accumulate)
            due = [n for n in regular if any(self._is_due(n - late, last) for late in lateness)]
            regular = {number: by_clock.pop(number) for number in due}
        keep = self.max_keep_ckpts or -1
        return [*by_clock.values(), *(list(regular.values())[:-keep] if keep > 0 else ())]

    def _exit(self, runner: Any) -> None:
        barrier()
        runner.logger.info("Saved on SIGTERM. Continue with --resume.")
        raise SystemExit(128 + signal.SIGTERM)


def _on_sigterm(handler: Any) -> None:
    if threading.current_thread() is threading.main_thread():  # Python allows no other.
        signal.signal(signal.SIGTERM, handler)
