"""Continuing a run, and protecting the checkpoints of one that is not being continued.

No random state is stored: every step and every sample derives its own seed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from mmengine.dist import all_gather_object, is_main_process

from mv3dmae.errors import DamagedFileError, InputError
from mv3dmae.registry import DATASETS, MODELS

from .checkpoint import Checkpoint, numbered_checkpoints, read_checkpoint, set_aside, to_plain
from .compare import differences
from .loading import load_whole

if TYPE_CHECKING:
    from .runner import Runner

LOCK_SECONDS = 7
SCHEDULE_KEYS = ("optim_wrapper", "param_scheduler", "auto_scale_lr", "train_cfg")
ELSEWHERE = "or start a new run from it with --load-from and another --work-dir"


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


def resume_source(work_dir: Path, resume: bool | str) -> Path | None:
    """Return the file or directory to resume, refusing all that would overwrite checkpoints."""
    source = work_dir if resume is True else Path(resume).expanduser() if resume else None
    existing = sorted(work_dir.glob("*.pth"))
    own = source and work_dir.resolve() in (source.resolve(), source.resolve().parent)
    if existing and not own:
        raise InputError(
            f"{work_dir} already holds checkpoints, such as {existing[0].name}. Continue that run "
            "with a bare --resume, or choose another --work-dir."
        )
    return source


def training_state(runner: "Runner") -> dict[str, Any]:
    """Return what a resume needs besides the weights."""
    return {
        "iters_per_epoch": runner.steps_per_epoch,
        "optimizer": runner.optim_wrapper.state_dict(),
        "schedulers": [scheduler.state_dict() for scheduler in runner.param_schedulers or ()],
    }


def resume_run(runner: "Runner", source: Path) -> bool:
    """Restore the run from a file, or from a directory's last whole checkpoint.

    Returns:
        Whether there was anything to resume.
    """
    work_dir = Path(runner.work_dir)
    path, checkpoint, damaged = _latest(runner, source if source.is_dir() else work_dir)
    if not source.is_dir():
        asked = read_checkpoint(source)
        if path and checkpoint["meta"]["iter"] > asked["meta"]["iter"]:
            raise InputError(
                f"Resuming from {source} would overwrite the later {path.name}. Use a bare "
                "--resume, or another --work-dir."
            )
        path, checkpoint = source, asked
    if len(set(all_gather_object(checkpoint["meta"]["iter"] if path else None))) > 1:
        raise InputError("The ranks see different checkpoints: put --work-dir on a shared disk.")
    if path is None:
        if source != work_dir or any(work_dir.glob("*.pth")):
            raise InputError(f"Nothing in {source} can be resumed; use another --work-dir.")
        runner.logger.info(f"Nothing to resume in {work_dir}; starting a new run.")
        return False

    _check_same_run(runner, checkpoint, path)
    load_whole(runner.task, checkpoint, path)
    meta = checkpoint["meta"]
    runner.train_loop.continue_from(meta["iter"] * runner.accumulate, meta["seed"])
    runner.test_split_seen |= meta["test_split_seen"]
    _restore_schedule(runner, checkpoint)
    for file in damaged if is_main_process() else ():
        if file.parent.samefile(work_dir):
            set_aside(file, "damaged")
    done = " The run is already finished." if runner.iter >= runner.max_iters else ""
    runner.logger.info(f"Resumed from {path} at step {meta['iter']}.{done}")
    return True


def _latest(runner: "Runner", folder: Path) -> tuple[Path | None, Checkpoint, list[Path]]:
    """Return a folder's newest whole checkpoint, its content, and the damaged files after it."""
    epochs = numbered_checkpoints(folder, "epoch")
    saved = numbered_checkpoints(folder, "iter")
    saved |= {number * runner.steps_per_epoch: path for number, path in epochs.items()}
    damaged: list[Path] = []
    for _, path in sorted(saved.items(), reverse=True):
        try:
            return path, read_checkpoint(path), damaged
        except DamagedFileError as error:
            runner.logger.warning(f"Passing over {error}")
            damaged.append(path)
    return None, {}, damaged


def _check_same_run(runner: "Runner", checkpoint: Checkpoint, path: Path) -> None:
    if "training" not in checkpoint:
        raise InputError(f"{path} holds no optimiser state. Start from it with --load-from.")
    saved, now = checkpoint["config"], runner.cfg
    ignored = ("pretrained", "data_root", "num_workers")
    changed = differences(saved["model"], now.model, "model", MODELS, ignored)
    old_data, data = (config["train_dataloader"]["dataset"] for config in (saved, now))
    changed += differences(old_data, data, "train_dataloader.dataset", DATASETS, ["data_root"])
    if checkpoint["classes"] != runner.dataset_meta["classes"]:
        changed.append("other classes")
    if changed:
        raise InputError(
            f"{path} was trained with {', '.join(changed)}. Keep that, as the config.py beside "
            f"its log does, {ELSEWHERE}."
        )
    before = checkpoint["training"]["iters_per_epoch"]
    if before != runner.steps_per_epoch:
        raise InputError(
            f"{path} had {before} steps an epoch and this run has {runner.steps_per_epoch}. Keep "
            f"the data and batch_size x ranks x accumulative_counts, {ELSEWHERE}."
        )
    if saved.get("load_from") != now.get("load_from"):
        runner.logger.warning(
            f"A resume ignores load_from; this run's was {saved.get('load_from')}."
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
