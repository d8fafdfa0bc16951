"""Each result of a run, with all that it depends on."""

from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.runner import Runner

from mv3dmae.datasets.interfaces import own_datasets
from mv3dmae.fileio.atomic import write_json
from mv3dmae.models import BaseTask

from .checkpoint import to_plain
from .environment import current_device, versions
from .wrapping import unwrap

# In the message hub: whether a test split chose the weights, and the checkpoint under test.
TEST_SPLIT_SEEN, TESTED = "test_split_seen", "checkpoint_under_test"


def note_test_split(runner: Runner, seen: bool) -> None:
    """Record that a test split chose the weights, here or in an earlier stage; it stays so."""
    if seen:
        runner.message_hub.update_info(TEST_SPLIT_SEEN, True)


def precision_of(runner: Runner) -> str | None:
    model = unwrap(runner.model)
    return model.precision if isinstance(model, BaseTask) else None


def describe_run(runner: Runner) -> dict[str, Any]:
    """Return, as plain data, all that a run's results depend on."""
    tested = runner.message_hub.get_info(TESTED)
    record = {
        "selected_on": "test" if runner.message_hub.get_info(TEST_SPLIT_SEEN) else "val",
        "checkpoint": tested,
        "seed": (tested or {}).get("seed", runner.seed),
        "precision": precision_of(runner),
        "device": current_device().type,
        "ranks": runner.world_size,
        "versions": versions(),
        "config": runner.cfg.to_dict(),
    }
    return to_plain(record)


def describe_result(runner: Runner, stage: str, metrics: dict[str, float]) -> dict[str, Any]:
    """Return the metrics of `val` or `test` with their data and `describe_run`."""
    dataset = (runner.val_dataloader if stage == "val" else runner.test_dataloader).dataset
    result = {
        "metrics": to_plain(metrics),
        "split": next((source.split for source in own_datasets(dataset)), None),
        "samples": len(dataset),
        **({"epoch": runner.epoch} if stage == "val" else {}),
        **describe_run(runner),
    }
    final_fit = (result["checkpoint"] or {}).get("trained_on") == "trainval"
    if final_fit and result["selected_on"] == "val" and "svm/c" not in metrics:
        result["selected_on"] = "nothing"
    return result


@master_only
def write_result(runner: Runner, stage: str, metrics: dict[str, float]) -> None:
    """Write `result_{stage}.json`; the copy beside the log is never overwritten."""
    for folder in (runner.log_dir, runner.work_dir):
        write_json(Path(folder) / f"result_{stage}.json", describe_result(runner, stage, metrics))
