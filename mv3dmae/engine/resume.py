"""Continuing a run, and protecting the checkpoints of one that is not being continued.

No random state is stored: every step and every sample derives its own seed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from mmengine.dist import all_gather_object, is_main_process

from mv3dmae.errors import InputError

from .checkpoint import Checkpoint, numbered_checkpoints, read_checkpoint, to_plain
from .hand_over import load_whole

if TYPE_CHECKING:
    from .runner import Runner

LOCK_SECONDS = 7
SCHEDULE_KEYS = ("optim_wrapper", "param_scheduler", "auto_scale_lr", "train_cfg")


@contextmanager
def sole_use(work_dir: Path) -> Iterator[None]:
    """Keep a second run out of a directory. The lock dies with the process."""
    lock = FileLock(work_dir / ".lock")
    try:
        if is_main_process():
            # A killed run's loader workers hold its lock until they notice, within 5 seconds.
            lock.acquire(timeout=LOCK_SECONDS)
    except Timeout as error:
        raise InputError(f"Another run is training in {work_dir}.") from error
    try:
        yield
    finally:
        lock.release()


def refuse_used_directory(work_dir: Path, resume: bool | str) -> None:
    """Let a run into a directory with checkpoints only if it continues from them."""
    existing = sorted(work_dir.glob("*.pth"))
    if not existing or resume is True:
        return
    if resume and Path(resume).expanduser().resolve().parent == work_dir.resolve():
        return
    raise InputError(
        f"{work_dir} already holds checkpoints, such as {existing[0].name}. Continue that run "
        "with a bare --resume, or choose another --work-dir."
    )


def training_state(runner: "Runner") -> dict[str, Any]:
    """Return what a resume needs besides the weights."""
    return {
        "iters_per_epoch": len(runner.train_dataloader),
        "optimizer": runner.optim_wrapper.state_dict(),
        "schedulers": [scheduler.state_dict() for scheduler in runner.param_schedulers or ()],
    }


def resume_run(runner: "Runner", resume: bool | str) -> bool:
    """Restore the run from a path, or with True from its last whole checkpoint.

    Returns:
        Whether there was anything to resume.
    """
    path, checkpoint = _choose(runner, resume)
    if len(set(all_gather_object(checkpoint["meta"]["iter"] if path else None))) > 1:
        raise InputError("The ranks see different checkpoints: put --work-dir on a shared disk.")
    if path is None:
        runner.logger.info(f"Nothing to resume in {runner.work_dir}; starting afresh.")
        return False
    _check_same_run(runner, checkpoint, path)
    load_whole(runner.task, checkpoint, path)
    meta = checkpoint["meta"]
    runner.train_loop.continue_from(meta["iter"], meta["seed"])
    runner.test_split_seen |= meta["test_split_seen"]
    _restore_schedule(runner, checkpoint)
    runner.logger.info(f"Resumed from {path} at step {meta['iter']}.")
    return True


def _choose(runner: "Runner", resume: bool | str) -> tuple[Path | None, Checkpoint]:
    folder, per_epoch = Path(runner.work_dir), len(runner.train_dataloader)
    epochs = numbered_checkpoints(folder, "epoch")
    saved = numbered_checkpoints(folder, "iter") | {n * per_epoch: p for n, p in epochs.items()}
    asked = Path(resume).expanduser() if isinstance(resume, str) else None
    chosen = read_checkpoint(asked) if asked else None
    for step in sorted(saved, reverse=True):
        if chosen and step <= chosen["meta"]["iter"]:
            break
        try:
            latest = read_checkpoint(saved[step])
        except InputError as error:
            runner.logger.warning(f"Passing over {error}")
            continue
        if chosen is None:
            return saved[step], latest
        if latest["meta"]["iter"] > chosen["meta"]["iter"]:
            raise InputError(
                f"Resuming from {asked} would overwrite the later {saved[step].name}. Use a bare "
                "--resume, or another --work-dir."
            )
    if chosen is None and any(folder.glob("*.pth")):
        raise InputError(f"None of the files in {folder} can be resumed; use another --work-dir.")
    return asked, chosen or {}


def _check_same_run(runner: "Runner", checkpoint: Checkpoint, path: Path) -> None:
    if "training" not in checkpoint:
        raise InputError(f"{path} holds no optimiser state. Start from it with --load-from.")
    saved, now = checkpoint["config"], to_plain(runner.cfg.to_dict())
    if saved["model"]["type"] != now["model"]["type"]:
        raise InputError(f"{path} is a {saved['model']['type']}, not a {now['model']['type']}.")
    if checkpoint["classes"] != runner.dataset_meta["classes"]:
        raise InputError(f"{path} was trained on other classes. Start from it with --load-from.")
    before, after = checkpoint["training"]["iters_per_epoch"], len(runner.train_dataloader)
    if before != after:
        raise InputError(
            f"{path} had {before} steps an epoch and this run has {after}. Resume with the same "
            "data and the same batch_size times ranks, or start from it with --load-from."
        )


def _restore_schedule(runner: "Runner", checkpoint: Checkpoint) -> None:
    state, schedulers = checkpoint["training"], runner.param_schedulers or ()
    now = to_plain(runner.cfg.to_dict())
    if all(checkpoint["config"].get(key) == now.get(key) for key in SCHEDULE_KEYS):
        runner.optim_wrapper.load_state_dict(state["optimizer"])
        for scheduler, saved in zip(schedulers, state["schedulers"], strict=True):
            scheduler.load_state_dict(saved)
        return
    # The stored rates would silently override the new settings, such as more epochs.
    runner.logger.info("The schedule has changed; the new one applies from this step.")
    fresh = runner.optim_wrapper.state_dict()
    groups = [[group["params"] for group in s["param_groups"]] for s in (fresh, state["optimizer"])]
    kinds = [c["optim_wrapper"]["optimizer"]["type"] for c in (now, checkpoint["config"])]
    if groups[0] != groups[1] or kinds[0] != kinds[1]:
        raise InputError("The optimiser or its groups have changed; use --load-from, not --resume.")
    runner.optim_wrapper.load_state_dict({**fresh, "state": state["optimizer"]["state"]})
    runner.optim_wrapper._global_step = runner.iter  # Or the schedulers warn of a wrong order.
    for scheduler in schedulers:
        for _ in range(runner.epoch if scheduler.by_epoch else runner.iter):
            scheduler.step()
