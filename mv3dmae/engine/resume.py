"""Continuing a run, and protecting the checkpoints of one that is not being continued.

No random state is stored: every step and every sample derives its own seed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mmengine.dist import all_gather_object, is_main_process
from mmengine.optim import OptimWrapperDict
from mmengine.runner import IterBasedTrainLoop

from mv3dmae.errors import DamagedFileError, InputError

from .checkpoint import (
    EPOCH_FILES,
    ITER_FILES,
    Checkpoint,
    numbered_checkpoints,
    read_checkpoint,
    set_aside,
    to_plain,
)
from .compare import differences
from .config import accumulation
from .hook_state import from_storable, restore_hub
from .hooks import CheckpointHook
from .loading import load_whole
from .records import note_test_split
from .saving import schedulers_of, steps_per_epoch
from .wrapping import unwrap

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


def find_resume(runner: Any) -> tuple[Path, Checkpoint] | None:
    """Open the checkpoint that a run continues, refusing all that would overwrite others."""
    hook = next((h for h in runner.hooks if isinstance(h, CheckpointHook)), CheckpointHook())
    folder, resume = hook.folder_of(runner), runner.cfg.get("resume", False)
    source = folder if resume is True else Path(resume).expanduser() if resume else None
    existing = sorted(folder.glob("*.pth"))
    own = source and folder.resolve() in (source.resolve(), source.resolve().parent)
    if existing and not own:
        raise InputError(
            f"{folder} already holds checkpoints, such as {existing[0].name}. Continue that run "
            "with a bare --resume, or choose another --work-dir."
        )
    if source is None:
        return None
    templates = {EPOCH_FILES, ITER_FILES, hook.template}
    found, damaged = _latest(runner, source if source.is_dir() else folder, templates)
    if not source.is_dir():
        asked = read_checkpoint(source)
        if found and found[1]["meta"]["iter"] > asked["meta"]["iter"]:
            raise InputError(
                f"Resuming from {source} would overwrite the later {found[0].name}. Use a bare "
                "--resume, or another --work-dir."
            )
        found = source, asked
    if found is None and (existing or source != folder):
        raise InputError(f"Nothing in {source} can be resumed; use another --work-dir.")
    found = found or _load_from_of_this_run(runner)
    if len(set(all_gather_object(found and found[1]["meta"]["iter"]))) > 1:
        raise InputError("The ranks see different checkpoints: put --work-dir on a shared disk.")
    if found is None:
        runner.logger.info(f"Nothing to resume in {folder}; starting a new run.")
        return None
    _check_same_run(runner, *found)
    for file in damaged if is_main_process() and own else ():
        set_aside(file, "damaged")
    return found


def resume_run(runner: Any, path: Path, checkpoint: Checkpoint) -> None:
    """Restore the weights, the optimiser, the schedule, the message hub and the hooks."""
    checkpoint = from_storable(checkpoint)
    runner.call_hook("after_load_checkpoint", checkpoint=checkpoint)
    load_whole(unwrap(runner.model), checkpoint, path)
    meta, loop = checkpoint["meta"], runner.train_loop
    runner._seed, loop._iter = meta["seed"], meta["iter"] * accumulation(runner.cfg)
    if not isinstance(loop, IterBasedTrainLoop):
        loop._epoch = meta["iter"] // steps_per_epoch(runner)
    if hub := checkpoint["training"].get("message_hub"):
        restore_hub(runner.message_hub, hub)
    note_test_split(runner, meta["test_split_seen"])
    _restore_schedule(runner, checkpoint)
    done = " The run is already finished." if runner.iter >= runner.max_iters else ""
    runner.logger.info(f"Resumed from {path} at step {meta['iter']}.{done}")


def _latest(
    runner: Any, folder: Path, templates: set[str]
) -> tuple[tuple[Path, Checkpoint] | None, list[Path]]:
    """Return a folder's newest whole checkpoint, and the damaged files that were passed over."""
    whole, damaged = [], []
    for template in templates:
        for path in reversed(numbered_checkpoints(folder, template).values()):
            try:
                whole.append((path, read_checkpoint(path)))
                break
            except DamagedFileError as error:
                runner.logger.warning(f"Passing over {error}")
                damaged.append(path)
    return max(whole, key=lambda found: found[1]["meta"]["iter"], default=None), damaged


def _load_from_of_this_run(runner: Any) -> tuple[Path, Checkpoint] | None:
    """As in mmengine, `resume` continues a `load_from` file, unless that is an earlier stage's."""
    path = Path(runner.cfg.get("load_from") or "").expanduser()
    if not path.is_file():
        return None
    checkpoint = read_checkpoint(path)
    if "training" not in checkpoint:
        reason = "holds no optimiser state"
    elif changes := _changes(runner, checkpoint):
        reason = f"is of a run with {changes[0]}"
    else:
        return path, checkpoint
    runner.logger.warning(f"Starting at step 0 with only the weights of {path}, which {reason}.")
    return None


def _changes(runner: Any, checkpoint: Checkpoint) -> list[str]:
    saved, now = checkpoint["config"], runner.cfg
    ignored = ("pretrained", "data_root", "num_workers")
    changes = differences(saved["model"], now.model, "model", ignored)
    old_data, data = (config["train_dataloader"]["dataset"] for config in (saved, now))
    changes += differences(old_data, data, "train_dataloader.dataset", ignored)
    if checkpoint["classes"] != runner.classes:
        changes.append("other classes")
    return changes


def _check_same_run(runner: Any, path: Path, checkpoint: Checkpoint) -> None:
    if "training" not in checkpoint:
        raise InputError(f"{path} holds no optimiser state. Start from it with --load-from.")
    if changes := _changes(runner, checkpoint):
        raise InputError(
            f"{path} was trained with {', '.join(changes)}. Keep that, as the config.py beside "
            f"its log does, {ELSEWHERE}."
        )
    before = checkpoint["training"]["iters_per_epoch"]
    if before != steps_per_epoch(runner):
        raise InputError(
            f"{path} had {before} steps an epoch and this run has {steps_per_epoch(runner)}. Keep "
            f"the data and batch_size x ranks x accumulative_counts, {ELSEWHERE}."
        )
    started_from = checkpoint["config"].get("load_from")
    if runner.cfg.get("load_from") not in (started_from, str(path)):
        runner.logger.warning(f"A resume ignores load_from; this run's was {started_from}.")


def _restore_schedule(runner: Any, checkpoint: Checkpoint) -> None:
    state, schedulers = checkpoint["training"], schedulers_of(runner)
    saved, now = checkpoint["config"], to_plain(runner.cfg.to_dict())
    unchanged = all(saved.get(key) == now.get(key) for key in SCHEDULE_KEYS)
    if unchanged and state["schedulers"] is not None:
        runner.optim_wrapper.load_state_dict(state["optimizer"])
        for scheduler, stored in zip(schedulers, state["schedulers"], strict=True):
            scheduler.load_state_dict(stored)
        return
    # The stored rates would silently override the new settings, such as more epochs.
    runner.logger.info("The config's schedule applies from this step.")
    if isinstance(runner.optim_wrapper, OptimWrapperDict):
        raise InputError("A run with several optimisers resumes only with its own schedule.")
    fresh = runner.optim_wrapper.state_dict()
    groups = [[group["params"] for group in s["param_groups"]] for s in (fresh, state["optimizer"])]
    kinds = [config["optim_wrapper"]["optimizer"]["type"] for config in (now, saved)]
    if groups[0] != groups[1] or kinds[0] != kinds[1]:
        raise InputError("The optimiser or its groups have changed; use --load-from, not --resume.")
    runner.optim_wrapper.load_state_dict({**fresh, "state": state["optimizer"]["state"]})
    runner.optim_wrapper._global_step = runner.iter  # Or the schedulers warn of a wrong order.
    for scheduler in schedulers:
        for _ in range(runner.epoch if scheduler.by_epoch else runner.iter):
            scheduler.step()
